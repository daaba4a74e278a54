"""The Lark grammars: the asm statement, and one for each assembly syntax."""
