-- Draws the server's hints as coloured text at the ends of lines.
local M = {}

local namespace = vim.api.nvim_create_namespace("fieldheat")

local highlights = {
  FieldheatHeat0 = "Comment",
  FieldheatHeat1 = "DiagnosticHint",
  FieldheatHeat2 = "DiagnosticInfo",
  FieldheatHeat3 = "DiagnosticWarn",
  FieldheatHeat4 = "DiagnosticError",
  FieldheatStale = "NonText",
}

---The number of each buffer's latest request. Replies to earlier ones are dropped.
---@type table<integer, integer>
local latest = {}

---@param buffer integer
---@param hints lsp.InlayHint[]
local function draw(buffer, hints)
  vim.api.nvim_buf_clear_namespace(buffer, namespace, 0, -1)
  ---@type table<integer, string[][]>
  local lines = {}
  for _, hint in ipairs(hints) do
    local data = hint.data --[[@as { heat: integer, stale: boolean }]]
    local chunks = lines[hint.position.line] or {}
    table.insert(chunks, { " " .. hint.label, data.stale and "FieldheatStale" or "FieldheatHeat" .. data.heat })
    lines[hint.position.line] = chunks
  end
  for line, chunks in pairs(lines) do
    vim.api.nvim_buf_set_extmark(buffer, namespace, line, 0, { virt_text = chunks, hl_mode = "combine" })
  end
end

---@param client vim.lsp.Client
---@param buffer integer
local function request(client, buffer)
  if not vim.api.nvim_buf_is_loaded(buffer) then
    return
  end
  local number, tick = (latest[buffer] or 0) + 1, vim.api.nvim_buf_get_changedtick(buffer)
  latest[buffer] = number
  local last = { line = vim.api.nvim_buf_line_count(buffer), character = 0 }
  local params = {
    textDocument = vim.lsp.util.make_text_document_params(buffer),
    range = { start = { line = 0, character = 0 }, ["end"] = last },
  }
  client:request("textDocument/inlayHint", params, function(_, hints)
    if latest[buffer] ~= number or not vim.api.nvim_buf_is_loaded(buffer) then
      return
    end
    if vim.api.nvim_buf_get_changedtick(buffer) == tick then
      draw(buffer, hints or {})
    else
      request(client, buffer)
    end
  end, buffer)
end

---@param id integer
---@return vim.lsp.Client?
local function our_client(id)
  return vim.lsp.get_clients({ id = id, name = "fieldheat" })[1]
end

---@type lsp.Handler
function M.on_refresh(_, _, context)
  local client = assert(vim.lsp.get_client_by_id(context.client_id))
  for buffer in pairs(client.attached_buffers) do
    request(client, buffer)
  end
  return vim.NIL
end

local function link_highlights()
  for name, link in pairs(highlights) do
    vim.api.nvim_set_hl(0, name, { link = link, default = true })
  end
end

function M.setup()
  local group = vim.api.nvim_create_augroup("fieldheat", {})
  link_highlights()
  vim.api.nvim_create_autocmd("LspNotify", {
    group = group,
    callback = function(event)
      local client, method = our_client(event.data.client_id), event.data.method
      if client and (method == "textDocument/didOpen" or method == "textDocument/didChange") then
        request(client, vim.uri_to_bufnr(event.data.params.textDocument.uri))
      end
    end,
  })
  vim.api.nvim_create_autocmd("LspDetach", {
    group = group,
    callback = function(event)
      if our_client(event.data.client_id) then
        latest[event.buf] = nil
        vim.api.nvim_buf_clear_namespace(event.buf, namespace, 0, -1)
      end
    end,
  })
end

return M
