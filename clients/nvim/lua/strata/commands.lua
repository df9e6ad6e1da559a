--- The subcommands of :Strata. Each takes the rest of the line, and raises a sentence if it cannot be done.
local lists = require("strata.lists")
local original = require("strata.original")
local sessions = require("strata.sessions")
local sidecar = require("strata.sidecar")
local text = require("strata.text")

local M = {}

local function need(value, usage)
  return value ~= "" and value or error("Usage: :Strata " .. usage, 0)
end

local function current_id()
  return sessions.required().sessionId
end

--- Shows the first line of the sidecar's answer. The rest is for a model.
local function steer(method, params)
  params.sessionId = current_id()
  text.tell(sidecar.call(method, params).text:match("[^\n]*"))
end

local function choose(session_id)
  text.tell("Now on “" .. text.title(sessions.choose(session_id)) .. "”.")
end

local function label(session)
  if not session.sessionId then
    return "The newest of this workspace"
  end
  local when = os.date("%Y-%m-%d %H:%M", math.floor(session.lastUsed))
  local where = text.line(vim.fs.basename(session.workspace) or "no workspace")
  return ("%s  %s: %s (%s)"):format(when, where, text.title(session), text.gauge(session))
end

---@type table<string, fun(rest: string)>
M.subcommands = {
  status = function()
    require("strata.status").open()
  end,

  search = function(query)
    need(query, "search WORDS")
    lists.search(current_id(), query)
  end,

  outline = function(fold)
    lists.outline(current_id(), fold ~= "" and fold or nil)
  end,

  show = function(ref)
    need(ref, "show REF")
    original.show(current_id(), ref)
  end,

  fold = function(rest)
    local first, last, summary = rest:match("^([%w.]+)%-([%w.]+)%s+(.+)$")
    need(summary, "fold START-END SUMMARY")
    steer(
      "compress",
      { arguments = { ranges = { { start = first, ["end"] = last, summary = summary } } }, force = true }
    )
  end,

  unfold = function(fold)
    steer("strata/unfold", { fold = need(fold, "unfold FOLD") })
  end,

  pin = function(ref)
    steer("strata/pin", { ref = need(ref, "pin REF") })
  end,

  unpin = function(ref)
    steer("strata/pin", { ref = need(ref, "unpin REF"), pinned = false })
  end,

  session = function(name)
    if name == "newest" then
      return choose(nil)
    end
    local all = sessions.all()
    if name ~= "" then
      local named = vim.iter(all):find(function(session)
        return session.sessionId == name or original.escape(session.sessionId) == name
      end)
      return choose((named or error("No stored session has that id.", 0)).sessionId)
    end
    vim.ui.select(vim.list_extend({ {} }, all), { prompt = "Strata session:", format_item = label }, function(session)
      if session then
        text.guarded(choose, session.sessionId)
      end
    end)
  end,
}

function M.names()
  local names = vim.tbl_keys(M.subcommands)
  table.sort(names)
  return names
end

function M.run(line)
  local name, rest = line:match("^%s*(%S*)(.*)$")
  text.guarded(function()
    need(M.subcommands[name == "" and "status" or name], table.concat(M.names(), " | "))(vim.trim(rest))
  end)
end

return M
