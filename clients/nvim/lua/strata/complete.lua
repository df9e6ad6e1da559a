--- Completion for :Strata.
local commands = require("strata.commands")
local lists = require("strata.lists")
local original = require("strata.original")
local sessions = require("strata.sessions")
local sidecar = require("strata.sidecar")
local text = require("strata.text")

local M = {}

local function status()
  return sidecar.call("strata_status", { sessionId = sessions.required().sessionId }).status
end

local function ids(items)
  return vim.tbl_map(function(item)
    return item.id
  end, items)
end

--- Completes the refs in the view that `wanted` accepts.
local function refs(wanted)
  return function()
    return ids(vim.tbl_filter(wanted, lists.nodes(sessions.required().sessionId)))
  end
end

local ARGUMENTS = {
  show = function()
    return ids(lists.nodes(sessions.required().sessionId))
  end,
  pin = refs(function(node)
    return node.kind ~= "fold" and not node.pinned
  end),
  unpin = refs(function(node)
    return node.pinned
  end),
  outline = function()
    return ids(status().folds)
  end,
  unfold = function()
    local now = status()
    return ids(vim.list_extend(now.folds, now.pending))
  end,
  fold = function()
    return vim.tbl_map(function(one)
      return text.range(one.range)
    end, status().foldable)
  end,
  session = function()
    local names = vim.tbl_map(function(session)
      return original.escape(session.sessionId)
    end, sessions.all())
    return vim.list_extend({ "newest" }, names)
  end,
}

--- `line` is the command line up to the cursor.
function M.candidates(lead, line)
  local words = vim.split(line:match("Str%a*%s+(.*)") or "", "%s+")
  local source = #words == 1 and commands.names or #words == 2 and ARGUMENTS[words[1]]
  if not source then
    return {}
  end
  local ok, found = pcall(source)
  return vim.tbl_filter(function(candidate)
    return vim.startswith(candidate, lead)
  end, ok and found or {})
end

return M
