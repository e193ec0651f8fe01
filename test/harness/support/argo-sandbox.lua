-- Runs a health check with what Argo CD gives one that has no useOpenLibs: no string library, not even as methods.
-- Standard input returns the script and a list of objects. Each result is printed as a line.
local script, objects = assert(loadstring(io.read("*a")))()
debug.setmetatable("", nil)
for _, obj in ipairs(objects) do
  local globals = {
    obj = obj, table = table, os = { time = os.time, date = os.date },
    assert = assert, error = error, ipairs = ipairs, next = next, pairs = pairs, pcall = pcall,
    select = select, tonumber = tonumber, tostring = tostring, type = type, unpack = unpack,
  }
  local health = setfenv(assert(loadstring(script)), globals)()
  print(health.status, health.message or "")
end
