-- Stops a script that runs too long or takes too much memory, so that REAPER need not be killed.
-- A hook cannot end a call into C, such as a pattern that backtracks: that is left to Python.
local given = ...

local INSTRUCTIONS = 1000
local sethook, getinfo, clock = debug.sethook, debug.getinfo, reaper.time_precise
local limits = { paused = false, reason = nil }
local deadline, audio_left_s, most_kb, running = 0, given.audio_s, 0, false

local function check()
  if clock() > deadline then return given.too_long end
  if collectgarbage("count") > most_kb then
    collectgarbage()
    if collectgarbage("count") > most_kb then return given.too_large end
  end
end

-- Once stopped, every instruction raises, so no pcall can carry on.
local function hook()
  if limits.paused or getinfo(2, "f").func == limits.run then return end
  limits.reason = limits.reason or check()
  sethook(hook, "", limits.reason and 1 or INSTRUCTIONS)
  if limits.reason then error(limits.reason, 0) end
end

function limits.stop(reason)
  limits.reason = limits.reason or reason
  sethook(hook, "", 1)
  error(limits.reason, 0)
end

-- A string that doubles would fill the memory between two hooks, but not between two collections.
local function watch_collections()
  setmetatable({}, { __gc = function()
    if running then
      sethook(hook, "", 1)
      watch_collections()
    end
  end })
end

function limits.extend(seconds) deadline = deadline + seconds end

-- Time spent on audio has an allowance of its own.
function limits.spend_on_audio(seconds)
  deadline, audio_left_s = deadline + seconds, audio_left_s - seconds
  if audio_left_s < 0 then limits.reason = limits.reason or given.too_much_audio end
end

function limits.run(script, ...)
  collectgarbage()
  deadline, most_kb, running = clock() + given.seconds, collectgarbage("count") + given.bytes / 1024, true
  watch_collections()
  sethook(hook, "", INSTRUCTIONS)
  local results = { pcall(script, ...) }
  running = false
  sethook()
  return results
end

local function copy(library, changes)
  for name, value in pairs(library) do changes[name] = changes[name] or value end
  return changes
end

local function hooked(start)
  return function(body)
    if type(body) ~= "function" then return start(body) end
    return start(function(...)
      sethook(hook, "", INSTRUCTIONS)
      return body(...)
    end)
  end
end

local rep = string.rep

-- The globals from which the sandbox builds a script's own.
limits.globals = copy(_G, {
  coroutine = copy(coroutine, { create = hooked(coroutine.create), wrap = hooked(coroutine.wrap) }),
  string = copy(string, {
    rep = function(text, count, separator)
      local each = #tostring(text) + #tostring(separator or "")
      if each * ((tonumber(count) or 0) + 0.0) > given.bytes then limits.stop(given.too_large) end
      return rep(text, each == 0 and 0 or count, separator)
    end,
  }),
  -- The handler of an error that a hook raised would run without hooks.
  xpcall = function(body, handler, ...)
    return xpcall(body, function(problem)
      if limits.reason then return problem end
      return handler(problem)
    end, ...)
  end,
})

return limits
