#pragma once

#include <string_view>

namespace muster::modules::lua {

// The part of the modulefile library that is written in Lua. It takes the host's functions and Lua's own load(),
// and returns the function that runs one compiled file.
inline constexpr std::string_view kPrelude = R"lua(
local host, compile = ...
local set_upvalue = debug.setupvalue
local current -- Of the running file: its globals, the libraries that it has required and what it has printed.

-- Version ranges

function between(name, lowest, highest) return {wanted = name, lowest = lowest, highest = highest} end
function atleast(name, lowest) return between(name, lowest) end
function atmost(name, highest) return between(name, nil, highest) end
function latest(name) return {wanted = name, latest = true} end

-- Text and paths

function string.trim(text) return text:match("^%s*(.-)%s*$") end
function string.escape(text) return (text:gsub("%p", "%%%0")) end
function string.split(text, pattern)
  local start = 1
  return function()
    if not start then return nil end
    local first, last = text:find(pattern or "%s+", start)
    if first and last < first then first = nil end
    local part = text:sub(start, first and first - 1)
    start = first and last + 1
    return part
  end
end
unpack = table.unpack

function splitFileName(path)
  local folder, name = path:match("^(.*/)(.*)$")
  return folder or "./", name or path
end
function dirname(path) return (splitFileName(path)) end
function barefilename(path) return (select(2, splitFileName(path))) end
function extname(path) return path:match("%.[^./]*$") or "" end
function removeExt(path) return path:sub(1, #path - #extname(path)) end

function hierarchyA(name, levels)
  local above = myFileName():gsub("%.lua$", ""):match("^(.*)/" .. name:escape() .. "$")
  if not above then error("hierarchyA: the file's path does not end in " .. name, 2) end
  local level = "^(.*)/(" .. name:gsub("[^/]+", "[^/]+") .. ")$"
  local found = {}
  for i = 1, levels or 1 do
    above, found[i] = (above or ""):match(level)
  end
  return found
end

-- The module and its user

function LmodBreak(message)
  if message and mode() == "load" then LmodMessage(message) end
  host.decline()
end
function is_spider() return mode() == "spider" end
function isDefined(name) return current.globals[name] ~= nil end
function isNotDefined(name) return not isDefined(name) end
function colorize(_, ...) return table.concat({...}) end
function color_banner() end
function haveDynamicMPATH() end
function export_shell_function() end -- bash gets every function exported.
function moduleStackTraceBack() return "While processing " .. myModuleFullName() .. " (" .. myFileName() .. ")\n" end
function mgrload(_, module) load(module.userName or module) end
function userInGroups(...)
  for _, group in ipairs({...}) do
    if userInGroup(group) then return true end
  end
  return host.names().uid == 0
end
-- Stands in for Lmod's own objects: any use of it gives it back.
local inert = {}
setmetatable(inert, {__index = function() return inert end, __call = function() return inert end})
dbg = inert

-- Files and programs. Where the file may have no effects, writes go nowhere and programs print nothing.

local open, popen, lines, system = io.open, io.popen, io.lines, os.execute
local function effect(act)
  return function(...)
    if host.has_effects() then return host.with_variables(act, ...) end
    return true, "exit", 0
  end
end
local function stream(write)
  local function ignore(self) return self end
  return {write = function(self, ...) write(table.concat({...})) return self end, flush = ignore, close = ignore}
end
-- What is printed is code for the user's shell, which makes sense only as a whole.
local function to_shell(code) table.insert(current.printed, code) end

io = {stderr = stream(LmodMsgRaw), stdout = stream(to_shell), type = io.type, flush = function() end}
function io.write(...) return io.stdout:write(...) end
function io.close(file) return file:close() end
function io.lines(path, ...) return lines(host.note_file(path), ...) end
function io.open(path, how)
  how = how or "r"
  if how:find("[wa+]") and not host.has_effects() then return open("/dev/null", "r+") end
  return open(host.note_file(path), how)
end
function io.popen(...)
  if host.has_effects() then return host.with_variables(popen, ...) end
  return open("/dev/null", "r+")
end
function print(...)
  local words = table.pack(...)
  for i = 1, words.n do words[i] = tostring(words[i]) end
  to_shell(table.concat(words, "\t") .. "\n")
end
function capture(command)
  local program = assert(io.popen(command))
  local output = program:read("a")
  return output, program:close() == true
end
function subprocess(command) return (capture(command):gsub("\n$", "")) end

os = {
  getenv = host.getenv, clock = os.clock, date = os.date, difftime = os.difftime, time = os.time,
  execute = effect(system), remove = effect(os.remove), rename = effect(os.rename),
  exit = function() LmodError("the modulefile called os.exit") end,
}

local function attribute(status, name, ...)
  if status and type(name) == "string" then return status[name] end
  return status, ...
end
function isDir(path) return path ~= nil and attribute(host.status(path), "mode") == "directory" end
function isFile(path) return path ~= nil and host.status(path) ~= nil and not isDir(path) end
function mkdir_recursive(path)
  for finish in (path .. "/"):gmatch("[^/]()/") do host.mkdir(path:sub(1, finish - 1)) end
end

lfs = {mkdir = host.mkdir, rmdir = os.remove}
function lfs.attributes(path, name) return attribute(host.status(path), name) end
function lfs.symlinkattributes(path, name) return attribute(host.status(path, true), name) end
function lfs.currentdir() return abspath(".") end
function lfs.touch(path) return assert(io.open(path, "a")):close() end
function lfs.dir(path)
  if not isDir(path) then error("cannot open " .. path, 2) end
  local names, i = {".", "..", table.unpack(host.entries(path))}, 0
  return function() i = i + 1 return names[i] end
end

posix = {
  getenv = host.getenv, setenv = host.setenv, access = host.access, mkdir = host.mkdir, realpath = abspath,
  getcwd = lfs.currentdir, stat = lfs.symlinkattributes, basename = barefilename,
}
function posix.dirname(path) return path:match("^(.+)/") or path:match("^/") or "." end
function posix.uname(format) return ((format or "%s %n %r %v %m"):gsub("%%(%a)", host.names())) end
for _, id in ipairs({"uid", "gid", "pid"}) do
  posix["get" .. id] = function() return host.names()[id] end
end

-- Other Lua files see the globals of the modulefile that runs them.

function loadstring(text, name) return compile(text, name, "t", current.globals) end
function loadfile(path, _, globals)
  local text, problem = host.text_of(path)
  if not text then return nil, problem end
  return compile(text:gsub("^#", "--"), "@" .. path, "t", globals or current.globals)
end
function dofile(path) return assert(loadfile(path))() end

local built_in = {posix = posix, lfs = lfs, io = io, os = os, string = string, table = table, math = math}
for name in ("strict sandbox utils string_utils fileOps capture parseVersion"):gmatch("%S+") do built_in[name] = true end
package = {path = package.path, cpath = "", loaded = {}}

local function places_of_libraries()
  return (host.getenv("LMOD_PACKAGE_PATH") or ""):gsub("([^:]+):?", "%1/?.lua;%1/?/init.lua;") .. package.path
end
function require(name)
  local known = built_in[name] or current.required[name]
  if known then return known end
  for place in places_of_libraries():gmatch("[^;]+") do
    local path = place:gsub("%?", (name:gsub("%.", "/")))
    if isFile(path) then
      current.required[name] = assert(loadfile(path))(name) or true
      return current.required[name]
    end
  end
  if current.globals == _G then return inert end -- SitePackage.lua asks for parts of Lmod, for its hooks.
  error("there is no Lua library '" .. name .. "'", 2)
end

-- A site's own functions

local site_file, hooks = nil, {}
built_in.Hook = {register = function(name) hooks[#hooks + 1] = name end}
function sandbox_registration(functions)
  for name, value in pairs(functions) do _G[name] = value end
end

-- A fault in it must not keep every module from loading.
local function run_site_package(path)
  site_file, current = path, {globals = _G, required = {}, printed = {}}
  local ran, problem = pcall(dofile, path)
  if ran and #hooks > 0 then problem = path .. ": these hooks are not run: " .. table.concat(hooks, ", ") end
  if (#hooks > 0 or not ran) and mode() == "load" then LmodMessage("module: warning: " .. tostring(problem)) end
end
local function read_site_package()
  for folder in (host.getenv("LMOD_PACKAGE_PATH") or ""):gmatch("[^:]+") do
    local path = folder .. "/SitePackage.lua"
    if isFile(path) then return site_file ~= path and run_site_package(path) end
  end
end

debug, coroutine = nil, nil
local shared = {__index = _G}
return function(chunk)
  local outer = current
  local _ <close> = setmetatable({}, {__close = function() current = outer end})
  read_site_package()
  current = {globals = setmetatable({}, shared), required = {}, printed = {}}
  current.globals._G = current.globals
  set_upvalue(chunk, 1, current.globals)
  chunk()
  if current.printed[1] then execute{cmd = table.concat(current.printed), modeA = {"all"}, first = true} end
end
)lua";

}  // namespace muster::modules::lua
