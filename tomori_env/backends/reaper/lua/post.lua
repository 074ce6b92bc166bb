-- Messages to Python, as JSON, and from it, as Lua literals. The two sides take turns, and while
-- one waits for an answer it serves the other's calls.
local folder, handles, operations = ...

local format, gsub, pack, unpack = string.format, string.gsub, table.pack, table.unpack
local SPECIAL = { [math.huge] = "Infinity", [-math.huge] = "-Infinity" }
local post = {}

local function encode(value)
  local kind = math.type(value) or type(value)
  if kind == "string" then
    return '"' .. gsub(value, '[\0-\31"\\]', function(c) return format("\\u%04x", string.byte(c)) end) .. '"'
  elseif kind == "float" then
    return value ~= value and "NaN" or SPECIAL[value] or format("%.17e", value)
  elseif kind == "integer" or kind == "boolean" then
    return tostring(value)
  elseif kind == "userdata" then
    return '{"handle":' .. handles.serials[value] .. "}"
  elseif kind ~= "table" then
    return "null"
  end
  local parts = {}
  if value.n or value[1] or not next(value) then
    for at = 1, value.n or #value do parts[at] = encode(value[at]) end
    return "[" .. table.concat(parts, ",") .. "]"
  end
  for key, item in pairs(value) do parts[#parts + 1] = encode(key) .. ":" .. encode(item) end
  return "{" .. table.concat(parts, ",") .. "}"
end

function post.exists(name)
  local file = io.open(folder .. "/" .. name, "rb")
  return file and file:close()
end

function post.send(message, name)
  local file = assert(io.open(folder .. "/sending", "wb"))
  assert(file:write(encode(message)))
  assert(file:close())
  assert(os.rename(folder .. "/sending", folder .. "/" .. (name or "from-reaper")))
end

function post.receive()
  local file = io.open(folder .. "/to-reaper", "rb")
  if not file then return nil end
  local text = file:read("a")
  file:close()
  assert(os.remove(folder .. "/to-reaper"))
  return assert(load(text, "=message", "t", { handle = handles.numbered }))()
end

local function check_awaited()
  if not post.exists("awaited") then error("Python no longer waits for this command", 0) end
end

local function send_awaited(message)
  check_awaited()
  post.send(message)
end

-- Lua cannot sleep, and deferring would let the user's REAPER run on in the bridge's tab.
function post.ask(question, ...)
  send_awaited({ question = question, values = pack(...) })
  while true do
    local message = post.receive()
    if not message then
      check_awaited()
    elseif message.answer then
      return unpack(message.answer, 1, message.answer.n)
    elseif operations[message.call] then
      send_awaited({ answer = pack(pcall(operations[message.call], unpack(message.values, 1, message.values.n))) })
    else
      send_awaited({ answer = pack(handles.call(reaper[message.call], unpack(message.values, 1, message.values.n))) })
    end
  end
end

return post
