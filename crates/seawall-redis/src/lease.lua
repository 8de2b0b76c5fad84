-- Takes from `least` to `most` tokens, or none. Times are microseconds on the server's clock.
-- Returns the tokens taken, the tokens left, and the time until there are `least` again.
-- State is kept in tokens, so that what is spent stays spent when a rule changes.

local kind = ARGV[1]
local count, period, burst, warm_up = tonumber(ARGV[2]), tonumber(ARGV[3]), tonumber(ARGV[4]), tonumber(ARGV[5])
local least, most, refund = tonumber(ARGV[6]), tonumber(ARGV[7]), tonumber(ARGV[8])

local stored = redis.call('GET', KEYS[1])
local state = stored and cmsgpack.unpack(stored) or {}
local time = redis.call('TIME')
-- After a failover the clock can step back.
local now = math.max(time[1] * 1000000 + time[2], state.at or 0)

local function grant(available)
  return available >= least and math.min(most, math.max(0, math.floor(available))) or 0
end

-- What was spent under a longer period comes back within the present one.
local is_shortened = false
local function within_period(at)
  is_shortened = is_shortened or at > now + period
  return math.min(at, now + period)
end

local algorithms = {}

function algorithms.bucket()
  local cold, rate = 1 / 3, count / period
  local warmth = warm_up > 0 and (state.warmth or cold) or 1
  local spent = (state.spent or 0) - (now - (state.at or now)) * rate * warmth
  if spent < 0 and warm_up > 0 then
    warmth = math.max(cold, warmth + spent / (rate * warmth) * (1 - cold) / warm_up)
  end
  spent = math.max(0, spent - refund)

  -- A call that costs more than the bucket holds goes when it is full, and leaves a debt.
  local size = math.max(burst * warmth, least)
  local taken = grant(size - spent + 1e-9)
  spent = spent + taken
  if warm_up > 0 then
    warmth = math.min(1, warmth + taken / (rate * warmth) * (1 - cold) / warm_up)
  end
  state = { spent = spent, warmth = warmth }
  local life = math.max(spent, burst) / (rate * warmth) + warm_up
  return taken, burst * warmth - spent + 1e-9, (spent + least - size) / (rate * warmth), life
end

function algorithms.fixed()
  if now >= (state.ends or 0) then
    state = { ends = now + period, spent = 0 }
  end
  state.ends, state.spent = within_period(state.ends), math.max(0, state.spent - refund)
  local taken = grant(count - state.spent)
  state.spent = state.spent + taken
  local left = count - state.spent
  return taken, left, left < least and state.ends - now or 0, period
end

-- Each entry is when some tokens come back, and how many. Calls that share an entry all come back
-- with the last of them.
function algorithms.sliding()
  local returns, spent = {}, 0
  for _, entry in ipairs(state.returns or {}) do
    if entry[1] > now then
      returns[#returns + 1] = { within_period(entry[1]), entry[2] }
      spent = spent + entry[2]
    end
  end
  while refund > 0 and #returns > 0 do
    local last = returns[#returns]
    local back = math.min(refund, last[2])
    last[2], refund, spent = last[2] - back, refund - back, spent - back
    if last[2] == 0 then returns[#returns] = nil end
  end

  local taken, last = grant(count - spent), returns[#returns]
  local back_at, slice = now + period, count > 64 and period / 64 or 1
  if taken > 0 and last and math.floor(last[1] / slice) == math.floor(back_at / slice) then
    last[1], last[2] = back_at, last[2] + taken
  elseif taken > 0 then
    returns[#returns + 1] = { back_at, taken }
  end
  state = { returns = returns }

  local left, wait = count - spent - taken, 0
  local missing = least - left
  for _, entry in ipairs(returns) do
    if missing <= 0 then break end
    missing, wait = missing - entry[2], entry[1] - now
  end
  return taken, left, wait, back_at - now
end

local taken, left, wait, life = algorithms[kind]()
if taken > 0 or is_shortened or tonumber(ARGV[8]) > 0 then
  state.at = now
  redis.call('SET', KEYS[1], cmsgpack.pack(state), 'PX', string.format('%.0f', life / 1000 + 1000))
end
return { taken, math.max(0, math.floor(left)), math.max(0, math.ceil(wait)) }
