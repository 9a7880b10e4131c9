-- Starts the fieldheat language server for C, C++ and Rust, and adds the :Fieldheat command.
local commands = require("fieldheat.commands")
local hints = require("fieldheat.hints")

local M = {}

---@param config? vim.lsp.Config merged over the defaults; the server's settings go in `init_options`
function M.setup(config)
  ---@type vim.lsp.Config
  local defaults = {
    cmd = { "fieldheat", "lsp" },
    filetypes = { "c", "cpp", "rust" },
    root_markers = { { "fieldheat.data", "perf.data" }, ".git", "compile_commands.json", "Cargo.toml", "Makefile" },
    capabilities = { workspace = { inlayHint = { refreshSupport = true } } },
    handlers = {
      ["workspace/inlayHint/refresh"] = hints.on_refresh,
      ["fieldheat/output"] = commands.on_output,
      ["fieldheat/statusChanged"] = function(_, status)
        vim.g.fieldheat_status = status.text
      end,
    },
    on_init = function(client)
      -- Neovim draws only one server's inlay hints, and misplaces them when there are two.
      client.server_capabilities.inlayHintProvider = nil
    end,
  }
  vim.lsp.config("fieldheat", vim.tbl_deep_extend("force", defaults, config or {}))
  hints.setup()
  commands.setup()
  vim.lsp.enable("fieldheat")
end

return M
