--- The status window, which follows the current session while it is open.
local original = require("strata.original")
local sessions = require("strata.sessions")
local sidecar = require("strata.sidecar")
local text = require("strata.text")

local M = {}

local LAYERS = { "overhead", "verbatim", "cards", "tier1", "tier2", "tier3", "state" }
local STAGES = { normal = "DiagnosticOk", tight = "DiagnosticWarn", critical = "DiagnosticError" }
local namespace = vim.api.nvim_create_namespace("strata")

---@class strata.Row
---@field [1] string
---@field group string? Its highlight.
---@field ref string? What <CR> opens.

---@return strata.Row[]
local function summary(session, pressure, status)
  local layers, savings = {}, status.savings
  for _, name in ipairs(LAYERS) do
    if (status.layers[name] or 0) > 0 then
      table.insert(layers, name .. " " .. text.tokens(status.layers[name]))
    end
  end
  local used = ("%s of %s tokens"):format(text.tokens(pressure.totalTokens), text.tokens(pressure.window))
  local billed = ("billed %s, against %s"):format(text.tokens(savings.billed), text.tokens(savings.unmanaged))
  local rows = {
    { text.title(session), group = "Title" },
    {
      ("Context  %s (%s, %s)"):format(used, text.percent(pressure.ratio), pressure.stage),
      group = STAGES[pressure.stage],
    },
    { "Layers   " .. table.concat(layers, ", ") },
    { ("Input    %s: %s without Strata"):format(text.saving(savings), billed) },
    { ("Archive  %d messages, %.1f MB"):format(status.messages, status.archiveBytes / 1e6) },
  }
  for _, warning in ipairs(status.warnings) do
    table.insert(rows, { warning, group = "DiagnosticWarn" })
  end
  return rows
end

local function row(id, range, tokens, words)
  local span = text.range(range)
  return { ("  %-4s %-12s %7s  %s"):format(id, span, text.tokens(tokens), text.line(words)), ref = span }
end

local function section(rows, heading, items, make)
  if #items > 0 then
    vim.list_extend(rows, { { "" }, { heading, group = "Title" } })
    vim.list_extend(rows, vim.tbl_map(make, items))
  end
end

---@return strata.Row[]
local function rows_of(session, result)
  local status = result.status
  local rows = summary(session, result.pressure, status)
  section(rows, "Folds", status.folds, function(fold)
    return row(fold.id, fold.range, fold.originalTokens, fold.topic)
  end)
  section(rows, "Waiting to land", status.pending, function(fold)
    return row(fold.id, fold.range, fold.originalTokens, ("%s (%s)"):format(fold.topic, fold.waiting))
  end)
  section(rows, "Worth folding", status.foldable, function(one)
    return row("", one.range, one.tokens, one.firstWords)
  end)
  return rows
end

local buffer, drawn

local function draw(session, result)
  drawn = { session_id = session.sessionId, rows = rows_of(session, result) }
  local lines = vim.tbl_map(function(one)
    return one[1]
  end, drawn.rows)
  vim.bo[buffer].modifiable = true
  vim.api.nvim_buf_set_lines(buffer, 0, -1, false, lines)
  vim.bo[buffer].modifiable = false
  vim.api.nvim_buf_clear_namespace(buffer, namespace, 0, -1)
  for at, one in ipairs(drawn.rows) do
    vim.api.nvim_buf_set_extmark(buffer, namespace, at - 1, 0, { end_col = #one[1], hl_group = one.group })
  end
  local window = vim.fn.bufwinid(buffer)
  if window ~= -1 then
    vim.api.nvim_win_set_height(window, math.min(#lines, math.floor(vim.o.lines / 2)))
  end
end

local function is_open()
  return buffer and vim.api.nvim_buf_is_valid(buffer)
end

local function follow()
  local session = sessions.current
  if session and is_open() then
    sidecar.request("strata_status", { sessionId = session.sessionId }, function(problem, result)
      if not problem and is_open() then
        draw(session, result)
      end
    end)
  end
end

local function open_row()
  local ref = drawn.rows[vim.fn.line(".")].ref
  if ref then
    vim.cmd.wincmd("p")
    text.guarded(original.show, drawn.session_id, ref)
  end
end

local function create()
  buffer = vim.api.nvim_create_buf(false, true)
  vim.bo[buffer].bufhidden = "wipe"
  vim.api.nvim_buf_set_name(buffer, "strata-status://")
  vim.keymap.set("n", "q", "<Cmd>close<CR>", { buffer = buffer, desc = "Close the window" })
  vim.keymap.set("n", "<CR>", open_row, { buffer = buffer, desc = "Show the originals" })
  local window = vim.api.nvim_open_win(buffer, true, { split = "below", win = -1 })
  for name, value in pairs({ wrap = false, number = false, relativenumber = false, spell = false, winfixheight = true }) do
    vim.wo[window][0][name] = value
  end
  vim.bo[buffer].filetype = "strata"
end

vim.api.nvim_create_autocmd("User", { group = "strata", pattern = "StrataUpdate", callback = follow })

function M.open()
  local session = sessions.required()
  local result = sidecar.call("strata_status", { sessionId = session.sessionId })
  if is_open() then
    vim.fn.win_gotoid(vim.fn.win_findbuf(buffer)[1])
  else
    create()
  end
  draw(session, result)
end

return M
