-- Runs inside REAPER. It takes one command at a time, opens that command's project in a tab of its
-- own, lets Python work on it, and closes the tab whatever has happened.
local places = ...

local NEW_TAB, CLOSE_TAB, RECORDING = 41929, 40860, 4

local function part(name, ...)
  return assert(loadfile(places.source .. "/" .. name .. ".lua"))(...)
end

local handles = part("handles")
local operations = {}
local post = part("post", places.folder, handles, operations)

local function is_ours(file)
  local folder = places.folder:gsub("\\", "/"):lower()
  return (file or ""):gsub("\\", "/"):lower():sub(1, #folder) == folder
end

local function tabs()
  local found, at = {}, 0
  while reaper.EnumProjects(at) do
    local tab, file = reaper.EnumProjects(at)
    found[tab], at = file, at + 1
  end
  return found
end

local others, own -- The tabs that were open before this command, and a stack of the command's.

function operations.add_tab()
  reaper.Main_OnCommand(NEW_TAB, 0)
  local tab = reaper.EnumProjects(-1)
  assert(not others[tab] and tab ~= own[#own], "REAPER did not open a new project tab")
  own[#own + 1], handles.pinned = tab, tab
end

-- "noprompt:" discards what the tab in front holds, so it is never used without this check.
local function load_into_own_tab(file)
  assert(reaper.EnumProjects(-1) == own[#own], "the bridge's tab is not in front")
  reaper.Main_openProject("noprompt:" .. file)
  local tab, opened = reaper.EnumProjects(-1)
  assert(is_ours(opened) and not others[tab], "REAPER did not open " .. file)
  own[#own], handles.pinned = tab, tab
end

-- A tab that holds an unchanged project closes without a question.
function operations.drop_tab()
  if tabs()[own[#own]] then
    reaper.SelectProjectInstance(own[#own])
    load_into_own_tab(places.folder .. "/blank.rpp")
    reaper.Main_OnCommand(CLOSE_TAB, 0)
  end
  own[#own] = nil
  handles.pinned = own[#own]
  if handles.pinned then reaper.SelectProjectInstance(handles.pinned) end
end

-- The pointers of the project in front, by names that outlast a reload.
local function pointers()
  local found = { project = reaper.EnumProjects(-1), master = reaper.GetMasterTrack(0) }
  for at = 0, reaper.CountTracks(0) - 1 do
    local track = reaper.GetTrack(0, at)
    found[reaper.GetTrackGUID(track)] = track
  end
  for at = 0, reaper.CountMediaItems(0) - 1 do
    local item = reaper.GetMediaItem(0, at)
    found[select(2, reaper.GetSetMediaItemInfo_String(item, "GUID", "", false))] = item
  end
  return found
end

function operations.open(file)
  local names = {}
  for name, pointer in pairs(pointers()) do names[pointer] = name end
  load_into_own_tab(file)
  if #own > 1 then return end
  local now = pointers()
  handles.repoint(function(old) return now[names[old] or false] end)
end

local function track_at(index)
  return index < 0 and reaper.GetMasterTrack(0) or reaper.GetTrack(0, index)
end

function operations.lacks(index, slot)
  local track = track_at(index)
  return reaper.TrackFX_GetOffline(track, slot) or reaper.TrackFX_GetNumParams(track, slot) == 0
end

-- Every fader and every effect parameter, as REAPER reports it.
function operations.parameters()
  local rows = {}
  for index = -1, reaper.CountTracks(0) - 1 do
    local track = track_at(index)
    for _, key in ipairs({ "D_VOL", "D_PAN", "D_WIDTH" }) do
      rows[#rows + 1] = { track = index, name = key, raw = reaper.GetMediaTrackInfo_Value(track, key) }
    end
    for slot = 0, reaper.TrackFX_GetCount(track) - 1 do
      local _, effect = reaper.TrackFX_GetFXName(track, slot)
      for at = 0, reaper.TrackFX_GetNumParams(track, slot) - 1 do
        rows[#rows + 1] = {
          track = index, slot = slot, effect = effect, index = at,
          name = select(2, reaper.TrackFX_GetParamName(track, slot, at)),
          raw = reaper.TrackFX_GetParam(track, slot, at),
          normalized = reaper.TrackFX_GetParamNormalized(track, slot, at),
          shown = select(2, reaper.TrackFX_GetFormattedParamValue(track, slot, at)),
        }
      end
    end
  end
  return rows
end

function operations.run(code, limits)
  return part("script", places, post, handles, part("limits", limits))(code)
end

local function work()
  for tab in pairs(others) do
    assert(reaper.GetPlayStateEx(tab) & RECORDING == 0, "REAPER is recording")
  end
  operations.add_tab()
  post.ask("ready")
end

local function clear_up(front)
  while own[1] do operations.drop_tab() end
  if tabs()[front] then reaper.SelectProjectInstance(front) end
end

local function serve(id)
  local front = reaper.EnumProjects(-1)
  others, own = tabs(), {}
  handles.forget()
  local worked, problem = pcall(work)
  local cleared, trouble = pcall(clear_up, front)
  post.receive() -- What Python sent last, if it broke the command off.
  problem = not worked and tostring(problem) or not cleared and tostring(trouble)
  post.send({ done = id, problem = problem }, "done")
end

local function poll()
  if not post.exists("blank.rpp") then return end
  local command = post.receive()
  if command then serve(command.id) end
  reaper.defer(poll)
end

post.send({ version = reaper.GetAppVersion() })
reaper.defer(poll)
