-- Joins the sandbox to the engine in Python. No Python object is ever handed to a script.
local call, service, sandbox = ...
collectgarbage("stop") -- Nothing that is made before the script is garbage.

-- Handles are light userdata, as in REAPER. The address of a live upvalue is a unique one.
local serials, cells = setmetatable({}, { __mode = "k" }), {}

local function mint(serial)
  local function cell() return serial end
  local handle = debug.upvalueid(cell, 1)
  cells[serial], serials[handle] = cell, serial
  return handle
end

local function checked(ok, ...)
  if ok then return ... end
  error(..., ok == nil and 0 or 2)
end

local function served(name)
  return function(...) return checked(service(name, ...)) end
end

local host = {
  serials = serials,
  write = served("write"),
  lacking = served("lacking"),
  read_file = served("read_file"),
  write_file = served("write_file"),
  names = function() return { checked(service("names")) } end,
  module = function(name) return load(checked(service("module", name)), nil, "b") end,
}

function host.lookup(name, module)
  if not checked(service("exists", name)) then return nil end
  local function native(...) return checked(call(name, ...)) end
  if name == "GetAudioAccessorSamples" then return module("array").filled_by(native) end
  return native
end

local run = load(sandbox, nil, "b")(host)
collectgarbage("restart")
return run, mint, serials
