-- The library functions that would reveal an address, the time or the computer.
local host, shared = ...

local EPOCH = 1735689600 -- 2025-01-01, UTC

local pinned = {}

function pinned.format(pattern, ...)
  local values, at = table.pack(...), 0
  if type(pattern) == "string" and string.find(pattern, "%%[-%d.]*[ps]") then
    pattern = string.gsub(pattern, "(%%[-+ #%d.]*)(.)", function(flags, kind)
      if kind == "%" then return end
      at = at + 1
      if kind == "p" then
        values[at] = values[at] == nil and "(null)" or shared.address(values[at])
        return flags .. "s"
      elseif kind == "s" and values[at] ~= nil then
        values[at] = shared.text_of(values[at])
      end
    end)
  end
  return shared.rethrow(pcall(string.format, pattern, table.unpack(values, 1, values.n)))
end

function pinned.randomseed(seed, more) return math.randomseed((tonumber(seed) or 0) // 1, more or 0) end

function pinned.collectgarbage(option)
  if option == "count" then return 1024.0 end
  if option == nil or option == "collect" then collectgarbage() end
  return 0
end

-- A finalizer would run at no set time, perhaps after the script and its limits: none is registered.
function pinned.setmetatable(value, metatable)
  local finalizer
  if type(metatable) == "table" then finalizer = rawget(metatable, "__gc") end
  if finalizer ~= nil then rawset(metatable, "__gc", nil) end
  local ok, result = pcall(setmetatable, value, metatable)
  if finalizer ~= nil then rawset(metatable, "__gc", finalizer) end
  return shared.rethrow(ok, result)
end

local function now() return EPOCH + math.floor(shared.clock()) end

pinned.os = {
  clock = shared.clock,
  difftime = os.difftime,
  time = function(date) return date and os.time(date) or now() end,
  date = function(pattern, time) return os.date((string.gsub(pattern or "%c", "^!?", "!")), time or now()) end,
  getenv = function() return nil end,
  remove = function(...) return shared.module("files").remove(...) end,
  rename = function(...) return shared.module("files").rename(...) end,
  tmpname = function() return "/tmp/lua_" .. shared.address({}) end,
  exit = function() error(shared.EXIT) end,
  execute = function() error("os.execute is not available to scripts here", 2) end,
}

pinned.debug = {
  traceback = function(message) return message or "" end,
  getinfo = function()
    local _, path = host.lookup("get_action_context", shared.module)()
    return { source = "@" .. path, short_src = "script", currentline = -1 }
  end,
}

pinned.gfx = setmetatable({ quit = function() end }, {
  __index = function(_, name) error("gfx." .. shared.text_of(name) .. " is not available: there is no window", 3) end,
})

return pinned
