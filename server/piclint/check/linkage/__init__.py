"""How the rest of the library binds a symbol that a unit leaves undecided.

Only the names that asm uses are looked up. `search.py` finds the files that may define one, `definitions.py`
reads them, `ways.py` says which are linked with the unit, and `inquiry.py` weighs them.
"""
