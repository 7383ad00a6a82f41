-- wrk's script. Its arguments: a file of prebuilt requests, each cut into pieces where its key
-- goes; the number of keys; a seed. It has no `response` function, because wrk would then copy
-- every reply into Lua. wrk itself counts error statuses.
local concat, format, random = table.concat, string.format, math.random
local requests, keys

function init(arguments)
  requests = dofile(arguments[1])
  keys = tonumber(arguments[2])
  math.randomseed(tonumber(arguments[3]))
end

function request()
  return concat(requests[random(#requests)], format("%012d", random(keys) - 1))
end

function done(summary, latency)
  local errors = summary.errors
  print(format('{"requests": %d, "duration_us": %d, "p50_us": %d, "p99_us": %d, "errors": %d}',
    summary.requests, summary.duration, latency:percentile(50), latency:percentile(99),
    errors.connect + errors.read + errors.write + errors.status + errors.timeout))
end
