-- Opens the file, prints its diagnostics, applies the preferred fix, and saves.
-- It runs after the lines that docs/editors.md gives.
local PATIENCE_MS = 60000

vim.cmd.edit(arg[1])
assert(vim.wait(PATIENCE_MS, function() return #vim.diagnostic.get(0) > 0 end), "no diagnostic came")
for _, found in ipairs(vim.diagnostic.get(0)) do
  local text = vim.api.nvim_buf_get_text(0, found.lnum, found.col, found.end_lnum, found.end_col, {})
  io.stdout:write(found.code, " ", text[1], "\n")
  vim.api.nvim_win_set_cursor(0, { found.lnum + 1, found.col })
end
vim.lsp.buf.code_action({ apply = true, filter = function(action) return action.isPreferred end })
assert(vim.wait(PATIENCE_MS, function() return #vim.diagnostic.get(0) == 0 end), "the diagnostic stayed")
vim.cmd.write()
