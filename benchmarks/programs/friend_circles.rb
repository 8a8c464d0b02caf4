# frozen_string_literal: true

# A graph search: chains of acquaintance, circles, suggestions and the people who hold a network together.

require_relative "../harness/harness"

Person = Struct.new(:id, :town, :friend_ids)

# People and who knows whom.
class Network
  def initialize
    @people = {}
  end

  def add(id, town:) = @people[id] = Person.new(id, town, [])
  def ids = @people.keys
  def [](id) = @people.fetch(id)

  def befriend(one, other)
    return if one == other || self[one].friend_ids.include?(other)

    self[one].friend_ids << other
    self[other].friend_ids << one
  end

  def each_friend(id)
    self[id].friend_ids.each { |friend_id| yield self[friend_id] }
  end
end

# Searches breadth first.
class Introductions
  def initialize(network) = @network = network

  def chain(from, to)
    through = { from => nil }
    queue = [from]
    while (id = queue.shift)
      return trace(through, to) if id == to

      @network.each_friend(id) do |friend|
        next if through.key?(friend.id)

        through[friend.id] = id
        queue << friend.id
      end
    end
    []
  end

  def suggestion(id)
    person = @network[id]
    scores = Hash.new(0)
    @network.each_friend(id) do |friend|
      @network.each_friend(friend.id) do |other|
        next if other.id == id || person.friend_ids.include?(other.id)

        scores[other.id] += other.town == person.town ? 2 : 1
      end
    end
    scores.keys.max_by { |other_id| scores[other_id] }
  end

  private

  def trace(through, id)
    steps = [id]
    steps << id while (id = through[id])
    steps.reverse
  end
end

# Searches depth first, within each town.
class Circles
  def initialize(network)
    @network = network
    @seen = Set.new
  end

  def sizes = @network.ids.filter_map { |id| explore(@network[id]) unless @seen.include?(id) }

  private

  def explore(person)
    @seen << person.id
    size = 1
    @network.each_friend(person.id) do |friend|
      size += explore(friend) if friend.town == person.town && !@seen.include?(friend.id)
    end
    size
  end
end

SIZE = 3000
TOWNS = %i[ash birch cedar elm fir oak].freeze
NETWORK = Network.new
SIZE.times { |id| NETWORK.add(id, town: TOWNS[id / 7 % 6]) }
SIZE.times { |id| [id + 1, id * 31 + 7, id * id + 3].each { |other| NETWORK.befriend(id, other % SIZE) } }

run_benchmark do
  introductions = Introductions.new(NETWORK)
  chains = Array.new(80) { |n| introductions.chain(n * 37 % SIZE, n * 911 % SIZE).size }
  suggestions = NETWORK.ids.filter_map { |id| introductions.suggestion(id) }
  circles = Array.new(5) { Circles.new(NETWORK).sizes.max }
  Harness.check(chains.sum + suggestions.sum + circles.sum, 3_647_622)
end
