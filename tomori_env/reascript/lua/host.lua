-- Joins the sandbox to the engine in Python. No Python object is ever handed to a script.
-- This chunk outlives scripts, so it keeps nothing that one of them could change.
local call, service = ...

-- Handles are light userdata, as in REAPER. The address of a live upvalue is a unique one.
local serials, cells = {}, {}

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
}

local chunks, natives = {}, {}

function host.module(name)
  chunks[name] = chunks[name] or load(checked(service("module", name)), nil, "b")
  return chunks[name]
end

function host.lookup(name, module)
  if not natives[name] and checked(service("exists", name)) then
    natives[name] = function(...) return checked(call(name, ...)) end
  end
  if name == "GetAudioAccessorSamples" then return module("array").filled_by(natives[name]) end
  return natives[name]
end

return function() collectgarbage() return host.module("sandbox")(host) end, mint, serials
