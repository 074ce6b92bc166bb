-- Scripts and Python hold stand-ins for REAPER's pointers. So a handle can outlive a reload, and no
-- pointer works that was not given out during this command.
local handles = {}
local pointers, by_pointer, by_serial, cells

function handles.forget()
  pointers, by_pointer, by_serial, cells = {}, {}, {}, {}
  handles.serials = setmetatable({}, { __mode = "k" })
end

-- A handle is light userdata, like a pointer. The address of a live upvalue is a unique one.
function handles.outward(value)
  if type(value) ~= "userdata" then return value end
  if not by_pointer[value] then
    local serial = #by_serial + 1
    cells[serial] = function() return serial end
    local handle = debug.upvalueid(cells[serial], 1)
    by_serial[serial], by_pointer[value], pointers[handle] = handle, handle, value
    handles.serials[handle] = serial
  end
  return by_pointer[value]
end

function handles.inward(value)
  if type(value) ~= "userdata" then return value end
  return pointers[value]
end

function handles.numbered(serial) return by_serial[serial] end

-- Gives each handle the pointer that `successor` finds for its old one, or none.
function handles.repoint(successor)
  by_pointer = {}
  for handle, old in pairs(pointers) do
    pointers[handle] = successor(old)
    if pointers[handle] then by_pointer[pointers[handle]] = handle end
  end
end

-- Calls one of REAPER's functions, and returns pcall's results.
function handles.call(native, ...)
  if reaper.EnumProjects(-1) ~= handles.pinned then return false, "another project is in front" end
  local values = table.pack(...)
  for at = 1, values.n do values[at] = handles.inward(values[at]) end
  values = table.pack(pcall(native, table.unpack(values, 1, values.n)))
  for at = 2, values.n do values[at] = handles.outward(values[at]) end
  return table.unpack(values, 1, values.n)
end

return handles
