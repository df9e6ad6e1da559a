--- Search hits and outlines in the quickfix list.
local original = require("strata.original")
local sidecar = require("strata.sidecar")
local text = require("strata.text")

local M = {}

local MOST_HITS = 50

local function fill(session_id, title, entries)
  local width = vim.iter(entries):fold(0, function(most, entry)
    return math.max(most, #entry.ref)
  end)
  local items = vim.tbl_map(function(entry)
    return {
      bufnr = original.buffer(session_id, entry.ref),
      module = entry.ref .. (" "):rep(width - #entry.ref),
      lnum = entry.line or 1,
      text = text.line(entry.text),
    }
  end, entries)
  vim.fn.setqflist({}, " ", { title = "Strata: " .. text.line(title), items = items })
  vim.cmd("botright copen")
  vim.bo.modeline, vim.wo[0][0].wrap = false, false
end

function M.search(session_id, query)
  local result = sidecar.call("search_context", {
    sessionId = session_id,
    arguments = { query = query, limit = MOST_HITS },
  })
  if #result.hits == 0 then
    return text.tell(text.line(result.text))
  end
  local entries = vim.tbl_map(function(hit)
    local line = vim.split(hit.snippet, "\n", { plain = true })[hit.matchLine - hit.line + 1] or ""
    local place = #hit.path > 1 and " in " .. hit.path[1] or ""
    -- A fold's hit is in its summary, but it opens as its originals.
    local number = vim.startswith(hit.ref, "f") and 1 or hit.matchLine
    return { ref = hit.part, line = number, text = ("%s%s: %s"):format(hit.source, place, line) }
  end, result.hits)
  fill(session_id, query, entries)
end

--- The view's folds, cards and messages, or those inside a fold.
function M.nodes(session_id, fold)
  local nodes, offset = {}, 0
  while offset do
    local page = sidecar.call("strata/outline", { sessionId = session_id, fold = fold, offset = offset })
    vim.list_extend(nodes, page.nodes)
    offset = page.nextOffset
  end
  return nodes
end

function M.outline(session_id, fold)
  local entries = vim.tbl_map(function(node)
    local what = node.kind == "fold" and "fold of " .. text.range(node.range) or node.role
    local marks = (node.kind == "card" and ", card" or "") .. (node.pinned and ", pinned" or "")
    return { ref = node.id, text = ("%s%s, %s tokens: %s"):format(what, marks, text.tokens(node.tokens), node.title) }
  end, M.nodes(session_id, fold))
  fill(session_id, fold and "inside " .. fold or "the view", entries)
end

return M
