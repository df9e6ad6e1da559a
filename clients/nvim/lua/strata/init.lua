local M = {}

--- Pressure and savings in 'statusline' syntax. It answers from memory, and the first call starts the watching.
---@return string
function M.statusline()
  local sessions = require("strata.sessions")
  sessions.watch()
  if sessions.trouble then
    return "Strata unavailable"
  end
  local session = sessions.current
  return session and ("Strata " .. require("strata.text").gauge(session):gsub("%%", "%%%%")) or ""
end

return M
