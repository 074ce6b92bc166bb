-- pairs, next and table.sort with one order in every process. Lua's own depend on addresses and
-- on the clock. Keys come as numbers, strings, booleans, then everything else.
local _, shared = ...
local next, rawget, sort, type, serials = next, rawget, table.sort, type, shared.serials

local RANKS = { number = 1, string = 2, boolean = 3 }
local order = {}

-- A key's own scalar fields and its value: all that tells apart two tables not yet seen.
local function likeness(key, value)
  local parts = {}
  for name, field in next, type(key) == "table" and key or {} do
    if RANKS[type(name)] and RANKS[type(field)] then parts[#parts + 1] = tostring(name) .. "=" .. tostring(field) end
  end
  sort(parts)
  return (RANKS[type(value)] and tostring(value) or "") .. type(key) .. table.concat(parts, ",")
end

local function before(a, b)
  local rank, other = RANKS[type(a)] or 4, RANKS[type(b)] or 4
  if rank ~= other then return rank < other end
  if rank == 4 then return serials[a] < serials[b] end
  if rank == 3 then return b and not a end
  return a < b
end

local function keys_of(items)
  local keys, count, unseen, likenesses = {}, 0, {}, {}
  local sequence, strings = true, true
  for key, value in next, items do
    count = count + 1
    keys[count] = key
    sequence, strings = sequence and key == count, strings and type(key) == "string"
    if not RANKS[type(key)] and not serials[key] then
      unseen[#unseen + 1], likenesses[key] = key, likeness(key, value)
    end
  end
  sort(unseen, function(a, b) return likenesses[a] < likenesses[b] end)
  for at = 1, #unseen do shared.address(unseen[at]) end
  if not sequence then sort(keys, not strings and before or nil) end
  return keys
end

-- The first key that is a number or else a string, or nil.
local function least(items)
  local number, text
  for key in next, items do
    if type(key) == "number" then
      number = number and number < key and number or key
    elseif type(key) == "string" then
      text = text and text < key and text or key
    end
  end
  return number or text
end

local walks = setmetatable({}, { __mode = "k" })

function order.next(items, key)
  if type(items) ~= "table" then return shared.rethrow(pcall(next, items)) end
  local walk = walks[items]
  if key == nil then -- Often only a test for emptiness, which needs no sort.
    local first = least(items)
    walks[items] = nil
    if first ~= nil then return first, rawget(items, first) end
    if next(items) == nil then return nil end
  end
  if key == nil or not walk or walk.keys[walk.at] ~= key then
    walk = { keys = keys_of(items), at = 0 }
    walks[items] = walk
    if key ~= nil and not RANKS[type(key)] then shared.address(key) end
    while key ~= nil and walk.at < #walk.keys and not before(key, walk.keys[walk.at + 1]) do
      walk.at = walk.at + 1
    end
  end
  for at = walk.at + 1, #walk.keys do
    local value = rawget(items, walk.keys[at])
    if value ~= nil then
      walk.at = at
      return walk.keys[at], value
    end
  end
  walks[items] = nil
  return nil
end

function order.walk(items)
  local keys, at = keys_of(items), 0
  return function()
    for later = at + 1, #keys do
      local value = rawget(items, keys[later])
      if value ~= nil then
        at = later
        return keys[at], value
      end
    end
  end, items, nil
end

function order.pairs(items)
  if type(items) ~= "table" then
    error("bad argument #1 to 'for iterator' (table expected, got " .. type(items) .. ")", 2)
  end
  local metatable = debug.getmetatable(items)
  if metatable and rawget(metatable, "__pairs") then return pairs(items) end
  return order.walk(items)
end

local function merge_sort(items, spare, low, high, less)
  if low >= high then return end
  local middle = (low + high) // 2
  merge_sort(items, spare, low, middle, less)
  merge_sort(items, spare, middle + 1, high, less)
  table.move(items, low, middle, low, spare)
  local left, right = low, middle + 1
  while left <= middle do
    local to = left + right - middle - 1
    if right <= high and less(items[right], spare[left]) then
      items[to], right = items[right], right + 1
    else
      items[to], left = spare[left], left + 1
    end
  end
end

-- Past 100 elements Lua may take a pivot from the clock, which reorders equal elements.
function order.sort(items, less)
  if type(less) == "function" and type(items) == "table" and #items > 100 then
    return merge_sort(items, {}, 1, #items, less)
  end
  return shared.rethrow(pcall(sort, items, less))
end

return order
