-- Joins the sandbox to REAPER. A script reaches a function of REAPER's only where Python says so.
local places, post, handles, limits = ...

local pack, unpack, gsub = table.pack, table.unpack, string.gsub
local MAX_SAMPLES, BLOCK = 1 << 22, 1 << 16
local output = assert(io.open(places.folder .. "/output", "ab"))

local function answered(ok, audio_s, ...)
  if ok then limits.extend(audio_s) end
  limits.paused = false
  if not ok then limits.stop("it broke off a call to the bridge") end
  return ...
end

local function has_room(levels)
  return levels == 0 or select(2, pcall(has_room, levels - 1)) == true
end

-- Python answers true and values, false and an error, or nil and why the script must stop.
local function ask(...)
  -- An overflow in the middle of a conversation would leave each side waiting for the other.
  if not has_room(40) then error("stack overflow", 0) end
  limits.paused = true
  return answered(pcall(post.ask, ...))
end

local function checked(ok, ...)
  if ok == nil then limits.stop(...) end
  if not ok then error(..., 2) end
  return ...
end

-- REAPER cannot name a function that pcall has called.
local function named(name, ok, ...)
  if ok then return ok, ... end
  return ok, (gsub(tostring(...), "^(bad argument #%d+ to ')[^']*", "%1" .. name))
end

-- The declared arguments and no more. A project's number could name one of the user's tabs.
local function declared(name, types, ...)
  local values = pack(...)
  values.n = math.max(math.min(values.n, #types), types[1] == "ReaProject" and 1 or 0)
  for at = 1, values.n do
    local value, problem = values[at], nil
    local number = (types[at] == "number" or types[at] == "integer") and tonumber(value)
    if types[at] == "ReaProject" then
      local is_ours = value == nil or type(value) == "number" or handles.inward(value) == handles.pinned
      values[at], problem = 0, not is_ours and "ReaProject expected"
    elseif number and number * 0 ~= 0 then
      problem = "finite number expected, got " .. (number ~= number and "nan" or number)
    end
    if problem then return nil, "bad argument #" .. at .. " to '" .. name .. "' (" .. problem .. ")" end
  end
  return values
end

local function sendable(values)
  for at = 1, values.n do
    local kind = type(values[at])
    if kind == "table" or kind == "function" or kind == "thread" then values[at] = {} end
  end
  return unpack(values, 1, values.n)
end

local function samples(accessor, rate, channels, start_s, count)
  if math.min(rate, channels, count) < 1 then return nil end
  if channels * (count + 0.0) > MAX_SAMPLES then error("the limit is 4,194,304 samples in one call", 0) end
  local parts, frames = {}, math.max(BLOCK // channels, 1)
  for at = 0, count - 1, frames do
    local now = math.min(frames, count - at)
    local buffer = reaper.new_array(now * channels)
    buffer.clear()
    if reaper.GetAudioAccessorSamples(accessor, rate, channels, start_s + at / rate, now, buffer) < 0 then
      return nil
    end
    local values = buffer.table()
    parts[#parts + 1] = string.pack("<" .. string.rep("f", #values), unpack(values))
  end
  return table.concat(parts)
end

local heard

local function read_samples(...)
  local since = reaper.time_precise()
  limits.paused = true
  local ok, data = named("GetAudioAccessorSamples", handles.call(samples, ...))
  limits.spend_on_audio(reaper.time_precise() - since)
  limits.paused = false
  heard = heard or ok and data and ask("heard")
  return ok, data
end

local host = { serials = handles.serials }

function host.lookup(name, module)
  local _, route, types, key_at = ask("lookup", name)
  if not route then return nil end
  local known_keys = {}

  local function call(...)
    local values, problem = declared(name, types, ...)
    if not values then return false, problem end
    if name == "GetAudioAccessorSamples" then return read_samples(unpack(values, 1, 5)) end
    if route ~= "native" then return ask("call", name, sendable(values)) end
    if key_at and not known_keys[values[key_at] or false] then
      local ok, refusal = ask("key", name, sendable(pack(unpack(values, 1, values.n))))
      if not ok then return ok, refusal end
      known_keys[values[key_at]] = true
    end
    if not reaper[name] then return false, "this version of REAPER has no reaper." .. name end
    return named(name, handles.call(reaper[name], unpack(values, 1, values.n)))
  end

  local function bound(...) return checked(call(...)) end
  return name == "GetAudioAccessorSamples" and module("array").filled_by(bound) or bound
end

function host.write(text)
  output:write(text)
  output:flush()
end

function host.module(name)
  return assert(loadfile(places.sandbox .. "/" .. name .. ".lua", "t", limits.globals))
end

function host.names() return { checked(ask("serve", "names")) } end

for _, name in ipairs({ "lacking", "read_file", "write_file" }) do
  host[name] = function(...) return checked(ask("serve", name, ...)) end
end

-- Returns the status, the error and each result.
return function(code)
  local strings = getmetatable("")
  local methods = strings.__index
  local results = limits.run(host.module("sandbox")(host), code)
  strings.__index = methods
  output:close()
  if limits.reason then return "stopped", limits.reason end
  if not results[1] then return "error", tostring(results[2]) end
  return unpack(results, 2)
end
