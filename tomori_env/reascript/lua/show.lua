-- A returned table as one compact line of Lua.
local _, shared = ...

local MAX_DEPTH, MAX_LENGTH = 8, 65536

return function(root)
  local parts, length, open = {}, 0, {}

  local function add(text)
    if length <= MAX_LENGTH then parts[#parts + 1] = text end
    length = length + #text
  end

  local function visit(value, depth)
    if type(value) == "string" then
      return add((string.gsub(string.format("%q", string.sub(value, 1, MAX_LENGTH)), "\\\n", "\\n")))
    end
    local metatable = debug.getmetatable(value)
    if type(value) ~= "table" or metatable and rawget(metatable, "__tostring") then
      return add(shared.text_of(value))
    end
    if open[value] or depth > MAX_DEPTH then return add("{...}") end
    open[value] = true
    add("{")
    local count = 0
    for key, item in shared.module("order").walk(value) do
      if length > MAX_LENGTH then break end
      count = count + 1
      if count > 1 then add(", ") end
      if type(key) == "string" and string.find(key, "^[%a_][%w_]*$") then
        add(key .. "=")
      elseif key ~= count then
        add("[")
        visit(key, depth + 1)
        add("]=")
      end
      visit(item, depth + 1)
    end
    add("}")
    open[value] = nil
  end

  visit(root, 1)
  local text = table.concat(parts)
  return length <= MAX_LENGTH and text or string.sub(text, 1, MAX_LENGTH) .. "[cut at 64 KiB]"
end
