if vim.g.loaded_strata then
  return
end
vim.g.loaded_strata = true

vim.api.nvim_create_user_command("Strata", function(command)
  require("strata.commands").run(command.args)
end, {
  nargs = "*",
  desc = "See and steer what Strata has folded",
  complete = function(lead, line, column)
    return require("strata.complete").candidates(lead, line:sub(1, column))
  end,
})

vim.api.nvim_create_autocmd("BufReadCmd", {
  group = vim.api.nvim_create_augroup("strata", {}),
  pattern = "strata://*",
  -- Without :lockmarks, filling the buffer would push its quickfix entries down past the new lines.
  command = [[lockmarks lua require("strata.text").guarded(require("strata.original").read)]],
})
