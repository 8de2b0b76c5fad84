-- One queue's log. ARGV[1] names the operation, and the rest are its arguments.
-- No key has an expiry, not even the lease, so no `volatile-*` policy can evict any of it.

local log = KEYS[1]     -- stream: k = the order key or '', r = the record
local pending = KEYS[2] -- hash: order key -> how many writes in the log have it
local notes = KEYS[3]   -- hash: ID of a parked write -> its note
local parked = KEYS[4]  -- sorted set: the same IDs, padded so that they sort as text
local state = KEYS[5]   -- hash: bytes, epoch, drainer, lease_ends

-- Reading a page at a time keeps a read that is bounded by bytes from loading much more.
local PAGE = 32

local function padded(id)
  local millis, sequence = id:match('(%d+)-(%d+)')
  return ('0'):rep(20 - #millis) .. millis .. '-' .. ('0'):rep(20 - #sequence) .. sequence
end

local function find(id)
  return redis.call('XRANGE', log, id, id)[1]
end

local function now()
  local time = redis.call('TIME')
  return time[1] * 1000 + math.floor(time[2] / 1000)
end

local function number(field)
  return tonumber(redis.call('HGET', state, field)) or 0
end

-- Taken from the clock, so that it is new even if Redis has lost the last one.
local function next_epoch()
  redis.call('HSET', state, 'epoch', math.max(number('epoch') + 1, now()))
end

local function unmark(id)
  return redis.call('HDEL', notes, id) == 1 and redis.call('ZREM', parked, padded(id)) == 1
end

-- Moves the counts by `sign` for each write, with one command for each distinct key.
local function recount(writes, sign)
  local bytes, counts = 0, {}
  for _, write in ipairs(writes) do
    bytes = bytes + sign * write.length
    counts[write.key] = (counts[write.key] or 0) + sign
  end
  counts[''] = nil
  for key, change in pairs(counts) do
    if redis.call('HINCRBY', pending, key, change) <= 0 then
      redis.call('HDEL', pending, key)
    end
  end
  if bytes ~= 0 then
    redis.call('HINCRBY', state, 'bytes', bytes)
  end
end

-- Removes the writes whose IDs are the arguments, if they are still there.
local function remove()
  local removed, any_parked = {}, redis.call('EXISTS', notes) == 1
  for i = 2, #ARGV do
    local entry = find(ARGV[i])
    if entry then
      redis.call('XDEL', log, entry[1])
      removed[#removed + 1] = { key = entry[2][2], length = #entry[2][4] }
      if any_parked then
        unmark(entry[1])
      end
    end
  end
  recount(removed, -1)
end

-- Gathers what `page_after` gives. The arguments: an ID, the most writes, the most bytes.
local function list(page_after)
  local after, most, room = ARGV[2], math.max(tonumber(ARGV[3]), 1), tonumber(ARGV[4])
  local rows, any_parked = {}, redis.call('EXISTS', notes) == 1
  repeat
    local page = page_after(after, math.min(PAGE, most - #rows))
    for _, entry in ipairs(page) do
      local id, key, record = entry[1], entry[2][2], entry[2][4]
      room = room - #record
      if room < 0 and #rows > 0 then
        return rows
      end
      rows[#rows + 1] = { id, key ~= '' and key, record, any_parked and redis.call('HGET', notes, id) }
      after = id
    end
  until #page < PAGE or #rows == most
  return rows
end

local run = {}

-- The arguments: the most writes, the most bytes, then a key and a record for each write.
function run.append()
  local places = tonumber(ARGV[2]) - redis.call('XLEN', log)
  local room = tonumber(ARGV[3]) - number('bytes')
  local added = {}
  for i = 4, #ARGV, 2 do
    local key, record = ARGV[i], ARGV[i + 1]
    room = room - #record
    if #added >= places or room < 0 then
      break
    end
    redis.call('XADD', log, '*', 'k', key, 'r', record)
    added[#added + 1] = { key = key, length = #record }
  end
  recount(added, 1)
  return #added
end

function run.read()
  return list(function(after, count)
    return redis.call('XRANGE', log, '(' .. after, '+', 'COUNT', count)
  end)
end

function run.parked()
  return list(function(after, count)
    local page = {}
    for _, id in ipairs(redis.call('ZRANGEBYLEX', parked, '(' .. padded(after), '+', 'LIMIT', 0, count)) do
      page[#page + 1] = find(id)
    end
    return page
  end)
end

run.settle = remove

function run.park()
  for i = 2, #ARGV, 2 do
    if find(ARGV[i]) then
      redis.call('HSET', notes, ARGV[i], ARGV[i + 1])
      redis.call('ZADD', parked, 0, padded(ARGV[i]))
    end
  end
end

function run.unpark()
  local count = 0
  for i = 2, #ARGV do
    count = count + (unmark(ARGV[i]) and 1 or 0)
  end
  if count > 0 then
    next_epoch()
  end
  return count
end

function run.discard()
  if not unmark(ARGV[2]) then
    return 0
  end
  remove()
  next_epoch()
  return 1
end

function run.holds()
  return redis.call('HEXISTS', pending, ARGV[2])
end

function run.backlog()
  return { redis.call('XLEN', log), number('bytes'), redis.call('HLEN', notes) }
end

-- The arguments: who asks, and for how many milliseconds. Gives the epoch, or nil.
function run.claim()
  local time = now()
  local is_held = number('lease_ends') > time
  if not is_held then
    next_epoch()
  elseif redis.call('HGET', state, 'drainer') ~= ARGV[2] then
    return false
  end
  redis.call('HSET', state, 'drainer', ARGV[2], 'lease_ends', time + ARGV[3])
  return number('epoch')
end

function run.release()
  if redis.call('HGET', state, 'drainer') == ARGV[2] then
    redis.call('HDEL', state, 'drainer', 'lease_ends')
  end
end

return run[ARGV[1]]()
