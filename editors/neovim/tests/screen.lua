-- Checks what Neovim draws for the profiled chase sample, with clangd's hints switched on too.
-- Usage, in the sample's folder: nvim --clean --headless -n -l screen.lua PLUGIN FIELDHEAT CLANGD
vim.opt.runtimepath:append(arg[1])
vim.o.wrap = false
require("fieldheat").setup({ cmd = { arg[2], "lsp" } })
vim.lsp.config("clangd", { cmd = { arg[3] }, filetypes = { "c" } })
vim.lsp.enable("clangd")
vim.lsp.inlay_hint.enable(true)
vim.cmd("filetype on")
vim.cmd.edit("chase.c")

local function screen()
  vim.cmd.redraw()
  local rows = {}
  for row = 1, vim.o.lines do
    for column = 1, vim.o.columns do
      table.insert(rows, vim.fn.screenstring(row, column))
    end
    table.insert(rows, "\n")
  end
  return table.concat(rows)
end

local function expect(pattern, absent)
  local function as_expected()
    return (screen():find(pattern) == nil) == (absent or false)
  end
  assert(vim.wait(60000, as_expected, 100), pattern .. " in\n" .. screen())
end

local ours, clangds = "int val; +4%d%.%d%% █", "twice%(count: ?7%)"
expect(ours)
vim.api.nvim_buf_set_lines(0, 0, 4, false, { "int twice(int count);", "int fourteen(void) { return twice(7); }" })
vim.cmd("let &undolevels = &undolevels")
expect(ours)
expect(clangds)
local marks = vim.api.nvim_buf_get_extmarks(0, vim.api.nvim_create_namespace("fieldheat"), 0, -1, { details = true })
assert(marks[1][4].virt_text[1][2] == "FieldheatHeat4")

vim.api.nvim_buf_set_lines(0, 0, 0, false, { "// One.", "// Two." })
vim.fn.search("int id;")
vim.cmd("normal! ciwlong")
expect(ours .. "[^\n]*%(stale%)")
expect(clangds)
vim.cmd.undo()
expect("stale", true)

vim.cmd("Fieldheat metric accesses")
expect("struct bar { +[%d.]+%% of simulated accesses")
expect(ours, true)
vim.cmd("Fieldheat record ./chase 1000000")
expect("struct bar { +[%d.]+%% of")
assert(vim.wait(60000, function()
  return vim.uv.fs_stat("fieldheat.data.old") ~= nil and not vim.g.fieldheat_status:find("ing")
end))
vim.cmd("Fieldheat toggle")
expect("struct bar { +%d", true)
vim.cmd("Fieldheat toggle")
expect("struct bar { +%d")

vim.fn.search("val;", "w")
vim.cmd("Fieldheat accesses")
expect("chase%.c|%d+| chase%.c:%d+ +[%d.]+%% · load")
vim.cmd.cclose()
vim.cmd("Fieldheat layout bar")
expect("0 │foo")
vim.cmd.close()
vim.cmd("Fieldheat output")
expect("\nsum %d+")
assert(vim.v.errmsg == "", vim.v.errmsg)

local client = vim.lsp.get_clients({ name = "fieldheat" })[1]
client:stop()
assert(vim.wait(60000, function()
  return vim.lsp.get_client_by_id(client.id) == nil
end))
