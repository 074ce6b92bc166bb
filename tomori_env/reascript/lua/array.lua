-- reaper.array: a table of numbers whose methods are called with a dot.
local MAX_SIZE = 1 << 22

local allocated = setmetatable({}, { __mode = "k" })
local array, methods = {}, {}

function methods.get_alloc(self) return allocated[self] end

function methods.clear(self, value, offset, size)
  offset = offset or 1
  for at = offset, math.min(size and offset + size - 1 or #self, #self) do self[at] = (value or 0) + 0.0 end
  return true
end

function methods.resize(self, size)
  if size > allocated[self] then return false end
  for at = #self, size + 1, -1 do rawset(self, at, nil) end
  for at = #self + 1, size do rawset(self, at, 0.0) end
  return true
end

function methods.table(self, offset, size)
  offset = offset or 1
  return table.move(self, offset, math.min(size and offset + size - 1 or #self, #self), 1, {})
end

local function combine(self, source, from, size, to, operation)
  from, to = from or 1, to or 1
  source = source or self
  size = math.min(size or #source, #source - from + 1, #self - to + 1)
  source = table.move(source, from, from + size - 1, 1, {})
  for at = 1, size do self[to + at - 1] = operation(self[to + at - 1], source[at]) + 0.0 end
  return size
end

function methods.copy(self, source, from, size, to)
  return combine(self, source, from, size, to, function(_, new) return new end)
end

function methods.multiply(self, source, from, size, to)
  return combine(self, source, from, size, to, function(old, new) return old * new end)
end

-- Unscaled, in place, on interleaved real and imaginary parts. Bins always come in natural order.
local function transform(values, first, size, sign)
  local other = 0
  for at = 0, size - 1 do
    if at < other then
      local a, b = first + 2 * at, first + 2 * other
      values[a], values[a + 1], values[b], values[b + 1] = values[b], values[b + 1], values[a], values[a + 1]
    end
    local bit = size >> 1
    while other & bit > 0 do other, bit = other ~ bit, bit >> 1 end
    other = other | bit
  end
  local half = 1
  while half < size do
    for step = 0, half - 1 do
      local cos, sin = math.cos(math.pi * step / half), sign * math.sin(math.pi * step / half)
      for a = first + 2 * step, first + 2 * size - 1, 4 * half do
        local b = a + 2 * half
        local re, im = values[b] * cos - values[b + 1] * sin, values[b] * sin + values[b + 1] * cos
        values[b], values[b + 1] = values[a] - re, values[a + 1] - im
        values[a], values[a + 1] = values[a] + re, values[a + 1] + im
      end
    end
    half = 2 * half
  end
end

local function check_size(self, size, first, width)
  if size < 4 or size > 32768 or size & (size - 1) > 0 or first < 1 or first + width * size - 1 > #self then
    error("an FFT's size must be a power of two from 4 to 32768 that fits the array", 3)
  end
end

function methods.fft(self, size, _, first)
  check_size(self, size, first or 1, 2)
  transform(self, first or 1, size, -1)
end

function methods.ifft(self, size, _, first)
  check_size(self, size, first or 1, 2)
  transform(self, first or 1, size, 1)
end

-- Gives size/2 bins at twice the complex transform's scale, with Nyquist in bin 0's imaginary part.
function methods.fft_real(self, size, _, first)
  first = first or 1
  check_size(self, size, first, 1)
  local bins = {}
  for at = 0, size - 1 do bins[2 * at + 1], bins[2 * at + 2] = 2 * self[first + at], 0.0 end
  transform(bins, 1, size, -1)
  bins[2] = bins[size + 1]
  table.move(bins, 1, size, first, self)
end

local ARRAY = {
  __name = "reaper.array",
  __index = function(self, name)
    local method = methods[name]
    if not method then error("reaper.array has no index or method " .. tostring(name), 2) end
    return function(...) return method(self, select(... == self and 2 or 1, ...)) end
  end,
  __newindex = function(_, index) error("reaper.array has no index " .. tostring(index), 2) end,
}

function array.new(values, size)
  if type(values) ~= "table" then values, size = size, values end
  values = type(values) == "table" and values or {}
  size = math.max(tonumber(size) or 0, #values) // 1
  if not (size >= 1 and size <= MAX_SIZE) then
    error("'reaper.new_array': the size must be from 1 to " .. MAX_SIZE, 2)
  end
  local self = {}
  for at = 1, size do self[at] = (at <= #values and values[at] or 0) + 0.0 end
  allocated[self] = #self
  return setmetatable(self, ARRAY)
end

local CHUNK = 128
local CHUNK_FORMAT = "<" .. string.rep("f", CHUNK)

-- GetAudioAccessorSamples, from a function that gives the samples as packed floats.
function array.filled_by(read)
  return function(accessor, rate, channels, start, count, buffer)
    if not allocated[buffer or false] then
      error("bad argument #6 to 'GetAudioAccessorSamples' (reaper.array expected)", 2)
    end
    local ok, data = pcall(read, accessor, rate, channels, start, count, buffer)
    if not ok then error(data, 2) end
    if not data then return -1 end
    local total = #data // 4
    if total > #buffer then error("'reaper.GetAudioAccessorSamples': the array is too small", 2) end
    for at = 0, total - CHUNK, CHUNK do
      table.move({ string.unpack(CHUNK_FORMAT, data, 4 * at + 1) }, 1, CHUNK, at + 1, buffer)
    end
    for at = total - total % CHUNK, total - 1 do buffer[at + 1] = string.unpack("<f", data, 4 * at + 1) end
    return string.find(data, "[^\0]") and 1 or 0
  end
end

return array
