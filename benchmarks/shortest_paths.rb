# frozen_string_literal: true

# Finds travel times in a made-up city with Dijkstra's algorithm: a binary heap, adjacency lists and a hash.

require_relative "harness/harness"

# A binary heap that gives back the item with the least priority first.
class MinHeap
  Entry = Struct.new(:item, :priority)

  def initialize
    @entries = []
  end

  def empty? = @entries.empty?

  def push(item, priority)
    @entries << Entry.new(item, priority)
    sift_up(@entries.size - 1)
  end

  def pop
    swap(0, -1)
    @entries.pop.tap { sift_down(0) }
  end

  private

  def sift_up(index)
    while index.positive? && before?(index, parent = (index - 1) / 2)
      swap(index, parent)
      index = parent
    end
  end

  def sift_down(index)
    while (child = 2 * index + 1) < @entries.size
      child += 1 if child + 1 < @entries.size && before?(child + 1, child)
      break unless before?(child, index)

      swap(index, child)
      index = child
    end
  end

  def before?(a, b) = @entries[a].priority < @entries[b].priority

  def swap(a, b)
    @entries[a], @entries[b] = @entries[b], @entries[a]
  end
end

# Junctions, joined by two-way roads.
class RoadMap
  def initialize
    @roads = Hash.new { |roads, junction| roads[junction] = [] }
  end

  def connect(from, to, minutes)
    @roads[from] << [to, minutes]
    @roads[to] << [from, minutes]
  end

  def minutes_from(start)
    best = Hash.new(Float::INFINITY).update(start => 0)
    queue = MinHeap.new
    queue.push(start, 0)
    until queue.empty?
      junction, elapsed = *queue.pop
      next if elapsed > best[junction]

      @roads[junction].each do |neighbour, minutes|
        queue.push(neighbour, best[neighbour] = elapsed + minutes) if elapsed + minutes < best[neighbour]
      end
    end
    best
  end
end

SIDE = 120
random = Random.new(11)
city = RoadMap.new
(SIDE * SIDE).times do |junction|
  city.connect(junction, junction - 1, random.rand(1..20)) unless (junction % SIDE).zero?
  city.connect(junction, junction - SIDE, random.rand(1..20)) if junction >= SIDE
end

run_benchmark do
  Harness.check([0, 3000, 7260, 11_111, 14_399].sum { |depot| city.minutes_from(depot).values.sum }, 39_802_333)
end
