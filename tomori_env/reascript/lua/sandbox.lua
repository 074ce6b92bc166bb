-- The world in which a script runs: allowed globals, captured output, deferred callbacks, and
-- nothing that differs from one run to the next. Time and memory limits are the host's to enforce.
--
-- The chunk takes a host and returns run(code), which gives "ok" or "error" or "memory", a
-- message, and each returned value as text. Each call of the chunk makes new globals and new
-- copies of the libraries, for one script. The host provides:
--   lookup(name)    the API function of that name, or nil
--   names()         the names of all API functions
--   lacking(name)   a sentence for a script that has called a function that does not exist
--   write(text)     takes the script's output
--   module(name)    the function of a file beside this one, loaded only if the script needs it
--   read_file(path), write_file(path, text or nil)   the script's own files
--   serials         a number for each handle, to stand for its address
local host = ...

local MAX_OUTPUT, MAX_RESULTS, MAX_CYCLES = 65536, 64, 300

local error, getmetatable, setmetatable, load, next = error, getmetatable, setmetatable, load, next
local pcall, rawget, rawset, select, tostring, type = pcall, rawget, rawset, select, tostring, type
local concat, pack, unpack, raw_metatable = table.concat, table.pack, table.unpack, debug.getmetatable
local find, format, gsub, match, sub = string.find, string.format, string.gsub, string.match, string.sub

local env, shared, modules = {}, { unflushed = {} }, {}

local function module(name)
  modules[name] = modules[name] or host.module(name)(host, shared)
  return modules[name]
end

local function copy(library, names)
  local kept = {}
  for name, value in next, library do kept[name] = value end
  for name, value in next, names or {} do kept[name] = value or nil end
  return kept
end

-- Ends a tail call around pcall, so that a library's error points at the script's line.
local function rethrow(ok, ...)
  if ok then return ... end
  if type(...) ~= "string" then error(..., 0) end
  local message = gsub(..., "^(bad argument #%d+ to ')%a+%.", "%1")
  error(message, find(message, ":%d+: ") and 0 or message == "not enough memory" and 0 or 2)
end

local REFERENCES = { table = true, ["function"] = true, userdata = true, thread = true }
local serials, serial = setmetatable({}, { __mode = "k", __index = host.serials }), 0x10000000

local function address(value)
  if not serials[value] then
    serial = serial + 1
    serials[value] = serial
  end
  return format("%016X", serials[value])
end

local function text_of(value)
  if not REFERENCES[type(value)] then return tostring(value) end
  local metatable = raw_metatable(value)
  if metatable and rawget(metatable, "__tostring") then return tostring(value) end
  return type(value) .. ": " .. address(value)
end

local written = 0

local function write(text)
  local room = MAX_OUTPUT - written
  if room < 0 then return end
  written = written + #text
  host.write(#text <= room and text or sub(text, 1, room) .. "\n[output cut at 64 KiB]\n")
end

-- Each reading takes a millisecond, so that a script that waits for the clock gets on.
local seconds = 0.0

local function clock()
  seconds = seconds + 0.001
  return seconds
end

local function load_text(chunk, name, _, ...)
  if select("#", ...) > 0 then return load(chunk, name, "t", (...)) end
  return load(chunk, name, "t", env)
end

local function from(name, member)
  return function(...) return module(name)[member](...) end
end

local function library(name, member)
  return setmetatable({}, { __index = function(_, key) return module(name)[member][key] end })
end

local deferred, at_exit, EXIT = {}, {}, {}

local function collector(add)
  return function(callback)
    if type(callback) == "function" then add(callback) end
    return type(callback) == "function"
  end
end

local defer = collector(function(callback) deferred[#deferred + 1] = callback end)
local missing

local reaper = setmetatable({
  defer = defer,
  runloop = defer,
  atexit = collector(function(callback) at_exit[#at_exit + 1] = callback end),
  time_precise = clock,
  new_array = from("array", "new"),
  ShowConsoleMsg = function(text)
    if type(text) ~= "string" and type(text) ~= "number" then
      error("bad argument #1 to 'ShowConsoleMsg' (string expected, got " .. type(text) .. ")", 2)
    end
    write(tostring(text))
  end,
}, {
  -- An unknown name is nil, so that scripts can probe for it. Calling it is explained in run.
  __index = function(self, name)
    local found = type(name) == "string" and host.lookup(name, module) or nil
    if found then rawset(self, name, found) else missing = name end
    return found
  end,
  __pairs = function(self)
    for _, name in ipairs(host.names()) do local _ = self[name] end
    return module("order").walk(self)
  end,
})

env = {
  _VERSION = _VERSION, assert = assert, error = error, ipairs = ipairs, pcall = pcall,
  rawequal = rawequal, rawget = rawget, rawlen = rawlen, rawset = rawset, select = select,
  tonumber = tonumber, type = type, xpcall = xpcall,
  reaper = reaper,
  tostring = text_of,
  load = load_text,
  next = from("order", "next"),
  pairs = from("order", "pairs"),
  dofile = from("files", "dofile"),
  loadfile = from("files", "loadfile"),
  require = from("files", "require"),
  coroutine = copy(coroutine),
  utf8 = copy(utf8),
  string = copy(string, { dump = false, format = from("pinned", "format") }),
  table = copy(table, { sort = from("order", "sort") }),
  math = copy(math, { randomseed = from("pinned", "randomseed") }),
  package = { config = "/\n;\n?\n!\n-\n", path = "./?.lua", cpath = "", loaded = {}, preload = {} },
  io = library("files", "io"),
  gfx = library("pinned", "gfx"),
  collectgarbage = from("pinned", "collectgarbage"),
  setmetatable = from("pinned", "setmetatable"),
  os = library("pinned", "os"),
  debug = library("pinned", "debug"),
}
env._G = env

function env.print(...)
  if written > MAX_OUTPUT then return end
  local values = pack(...)
  for at = 1, values.n do values[at] = text_of(values[at]) end
  write(concat(values, "\t") .. "\n")
end

function env.getmetatable(value)
  if type(value) == "string" then return { __index = env.string } end
  return type(value) == "table" and getmetatable(value) or nil
end

shared.env, shared.module, shared.serials, shared.address = env, module, serials, address
shared.text_of, shared.write, shared.rethrow = text_of, write, rethrow
shared.clock, shared.EXIT = clock, EXIT

local function show(value)
  if type(value) == "table" then return module("show")(value) end
  local text = text_of(value)
  return #text <= MAX_OUTPUT and text or sub(text, 1, MAX_OUTPUT) .. "[cut at 64 KiB]"
end

local function main(script)
  local results = pack(script())
  for _ = 1, MAX_CYCLES do
    local due = deferred
    if #due == 0 then break end
    deferred, seconds = {}, seconds + 1 / 30
    for at = 1, #due do due[at]() end
  end
  if #deferred > 0 then write("[still deferring after " .. MAX_CYCLES .. " cycles, so it was ended]\n") end
  for at = 1, math.min(#at_exit, MAX_CYCLES) do at_exit[at]() end
  for _, file in ipairs(shared.unflushed) do file:flush() end
  local count = math.min(results.n, MAX_RESULTS)
  for at = 1, count do results[at] = show(results[at]) end
  if results.n > count then results[count] = "[" .. results.n - count + 1 .. " more values]" end
  return unpack(results, 1, count)
end

local function explain(problem)
  local ok, message = pcall(show, problem)
  if not ok then return "the script raised an error that cannot be shown" end
  if type(missing) == "string" and find(message, "attempt to call a nil value", 1, true) then
    local called = match(message, "%(field '(.*)'%)$")
    if called == nil or called == missing then return message .. ". " .. host.lacking(missing) end
  end
  return message
end

local strings = raw_metatable("")

local function finish(methods, ok, ...)
  local message = not ok and ... ~= EXIT and explain(...)
  strings.__index = methods
  if ok then return "ok", "", ... end
  if not message then return "ok", "" end
  return find(message, "^[%w:%s]*not enough memory$") and "memory" or "error", message
end

return function(code)
  -- As from a file: without a byte-order mark, and with a first line of #! as a comment.
  code = gsub(gsub(code, "^\239\187\191", ""), "^#", "--#")
  local script, problem = load(code, "=script", "t", env)
  if not script then return problem == "not enough memory" and "memory" or "error", problem end
  local methods = strings.__index
  strings.__index = env.string
  math.randomseed(0)
  return finish(methods, pcall(main, script))
end
