-- io, dofile and require, on the files that the host keeps for the script. None is on disk.
local host, shared = ...
local env = shared.env

local files, File = {}, {}
local FILE = { __name = "FILE*", __index = File, __close = function(self) self:close() end }

local function no_file(path) return nil, tostring(path) .. ": No such file or directory", 2 end

local function open(path, mode)
  if type(path) ~= "string" then
    error("bad argument #1 to 'open' (string expected, got " .. type(path) .. ")", 2)
  end
  mode = mode or "r"
  local kind = string.sub(mode, 1, 1)
  local text = kind ~= "w" and host.read_file(path) or kind ~= "r" and ""
  if not text then return no_file(path) end
  local writable = kind ~= "r" or string.find(mode, "+", 1, true) ~= nil
  if writable then host.write_file(path, text) end
  return setmetatable({ path = path, text = text, at = kind == "a" and #text or 0, writable = writable }, FILE)
end

local function read_one(self, format)
  local text, start = self.text, self.at + 1
  local kind = type(format) == "string" and string.match(format, "^%*?(.)")
  local last, after = #text, #text
  if kind == "a" then
    self.at = after
    return string.sub(text, start)
  elseif start > #text then
    return nil
  elseif kind == "n" then
    local word, stop = string.match(text, "^%s*([%w.+-]*)()", start)
    self.at = stop - 1
    return tonumber(word)
  elseif kind then
    after = string.find(text, "\n", start, true) or #text
    last = kind == "l" and string.sub(text, after, after) == "\n" and after - 1 or after
  else
    after = math.min(self.at + format, #text)
    last = after
  end
  self.at = after
  return string.sub(text, start, last)
end

function File:flush()
  if self.pending then
    local added = table.concat(self.pending)
    self.text = string.sub(self.text, 1, self.at) .. added .. string.sub(self.text, self.at + #added + 1)
    self.at, self.pending = self.at + #added, nil
    host.write_file(self.path, self.text)
  end
  return self
end

function File:read(...)
  self:flush()
  local results = table.pack(...)
  for at = 1, math.max(results.n, 1) do results[at] = read_one(self, results[at] or "l") end
  return table.unpack(results, 1, math.max(results.n, 1))
end

function File:write(...)
  if not self.writable then return nil, "Bad file descriptor", 9 end
  if not self.pending then
    self.pending = {}
    shared.unflushed[#shared.unflushed + 1] = self
  end
  self.pending[#self.pending + 1] = table.concat({ ... })
  return self
end

function File:seek(whence, offset)
  self:flush()
  local base = whence == "set" and 0 or whence == "end" and #self.text or self.at
  self.at = math.min(math.max(base + (offset or 0), 0), #self.text)
  return self.at
end

function File:lines(format) return function() return self:read(format) end end
function File:close() return self:flush() and true end
function File:setvbuf() return true end

local console = { flush = File.setvbuf, setvbuf = File.setvbuf, close = File.setvbuf }

function console:write(...)
  shared.write(table.concat({ ... }))
  return self
end

local input, output = nil, console

local function opened(file, mode) return type(file) == "string" and assert(open(file, mode)) or file end

files.io = {
  open = open,
  stdout = console,
  stderr = console,
  popen = function() error("io.popen is not available to scripts here", 2) end,
  input = function(file) input = opened(file, "r") or input return input end,
  output = function(file) output = opened(file, "w") or output return output end,
  lines = function(path, format) return assert(opened(path, "r") or input):lines(format) end,
  read = function(...) return input and input:read(...) end,
  write = function(...) return output:write(...) end,
  flush = function() return output:flush() end,
  close = function(file) return (file or output):close() end,
  type = function(file) return getmetatable(file) == FILE and "file" or nil end,
}

function files.remove(path)
  if not host.read_file(tostring(path)) then return no_file(path) end
  host.write_file(tostring(path), nil)
  return true
end

function files.rename(path, new_path)
  local text = host.read_file(tostring(path))
  if not text then return no_file(path) end
  host.write_file(tostring(path), nil)
  host.write_file(tostring(new_path), text)
  return true
end

function files.loadfile(path, _, ...)
  local text = host.read_file(shared.text_of(path))
  if not text then return nil, "cannot open " .. shared.text_of(path) end
  return env.load(text, "@" .. path, "t", ...)
end

function files.dofile(path)
  local script, problem = files.loadfile(path)
  if not script then error(problem, 2) end
  return script()
end

function files.require(name)
  local loaded = env.package.loaded
  local library = name ~= "_G" and type(env[name]) == "table" and env[name]
  if loaded[name] or library then return loaded[name] or library end
  local script = env.package.preload[name]
  for pattern in string.gmatch(env.package.path, "[^;]+") do
    script = script or files.loadfile((string.gsub(pattern, "%?", { ["?"] = string.gsub(name, "%.", "/") })))
  end
  if not script then error("module '" .. name .. "' not found: no libraries are installed here", 2) end
  loaded[name] = script(name) or true
  return loaded[name]
end

return files
