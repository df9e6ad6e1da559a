--- Figures and messages as a person reads them.
local M = {}

--- One line, with no control codes.
function M.line(text)
  return vim.trim((text:gsub("[%c ]+", " ")))
end

function M.tokens(count)
  if count < 1000 then
    return tostring(count)
  end
  return count < 999950 and ("%.1fk"):format(count / 1e3) or ("%.1fM"):format(count / 1e6)
end

function M.percent(ratio)
  return ("%.0f%%"):format(100 * ratio)
end

function M.range(range)
  return range.start .. "-" .. range["end"]
end

function M.saving(savings)
  local share = savings.unmanaged > 0 and 1 - savings.billed / savings.unmanaged or 0
  return (share > -0.005 and "saved %s" or "cost %s more"):format(M.percent(math.abs(share)))
end

function M.gauge(session)
  local pressure = session.pressure
  local stage = pressure.stage == "normal" and "" or " " .. pressure.stage
  return ("%s%s · %s"):format(M.percent(pressure.ratio), stage, M.saving(session.savings))
end

function M.title(session)
  return M.line(session.title ~= "" and session.title or session.sessionId)
end

function M.tell(sentence, level)
  vim.notify("Strata: " .. sentence, level)
end

--- Calls `action`, and shows what it raises as a warning: at the error level, Neovim would add a stack trace.
function M.guarded(action, ...)
  local ok, problem = pcall(action, ...)
  if not ok then
    M.tell(tostring(problem), vim.log.levels.WARN)
  end
end

return M
