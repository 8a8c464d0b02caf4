# frozen_string_literal: true

# A simulation of objects: grass grows, rabbits graze and flee, and foxes hunt them.

require_relative "../harness/harness"

Position = Data.define(:x, :y) do
  def +(other) = Position.new((x + other.x) % Meadow::SIDE, (y + other.y) % Meadow::SIDE)
end

# One square of ground.
class Patch
  attr_reader :position, :grass
  attr_accessor :occupant

  def initialize(position)
    @position = position
    @grass = 1.0
    @occupant = nil
  end

  def free? = occupant.nil?
  def grow = @grass = [@grass + 0.04, 1.0].min

  def graze
    eaten = @grass * 0.8
    @grass -= eaten
    eaten
  end
end

# Whatever moves, eats, breeds and dies.
class Animal
  attr_reader :energy

  def initialize(meadow, patch, energy: 4.0)
    @meadow = meadow
    @energy = energy
    @age = 0
    settle(patch)
  end

  def alive? = !@patch.nil?

  def act
    @age += 1
    @energy -= upkeep
    return die if @energy <= 0 || @age > lifespan

    around = @meadow.around(@patch)
    feed(around)
    breed(around) if @energy > 9
  end

  def die
    @patch.occupant = nil
    @patch = nil
  end

  private

  def settle(patch)
    @patch&.occupant = nil
    (@patch = patch).occupant = self
  end

  def breed(around)
    nest = around.find(&:free?) or return
    @energy /= 2
    @meadow.welcome(self.class.new(@meadow, nest, energy: @energy))
  end
end

# Goes where the grass is best, and stops eating when a fox is near.
class Rabbit < Animal
  private

  def upkeep = 0.35
  def lifespan = 40

  def feed(around)
    best = around.select(&:free?).max_by(&:grass)
    settle(best) if best
    @energy += @patch.graze if around.none? { |patch| patch.occupant.is_a?(Fox) }
  end
end

# Takes a rabbit if it can, and else wanders.
class Fox < Animal
  private

  def upkeep = 0.3
  def lifespan = 70

  def feed(around)
    target = around.find { |patch| patch.occupant.is_a?(Rabbit) }
    if target && @meadow.roll(3).zero?
      @energy += target.occupant.energy / 2
      target.occupant.die
    end
    step = target&.free? ? target : around[@meadow.roll(around.size)]
    settle(step) if step.free?
  end
end

# The ground, and everything on it.
class Meadow
  SIDE = 40
  STEPS = ([-1, 0, 1].product([-1, 0, 1]) - [[0, 0]]).map { |x, y| Position.new(x, y) }.freeze

  attr_reader :animals

  def initialize
    @rows = Array.new(SIDE) { |y| Array.new(SIDE) { |x| Patch.new(Position.new(x, y)) } }
    @seed = 7
    @newborn = []
    @animals = @rows.flatten.each_slice(7).map.with_index do |patches, n|
      ((n % 9).zero? ? Fox : Rabbit).new(self, patches.first)
    end
  end

  def day
    @rows.each { |row| row.each(&:grow) }
    @animals.each { |animal| animal.act if animal.alive? }
    @animals = (@animals + @newborn).select(&:alive?)
    @newborn = []
  end

  def around(patch) = STEPS.map { |step| at(patch.position + step) }
  def welcome(animal) = @newborn << animal
  def roll(sides) = (@seed = (@seed * 1_103_515_245 + 12_345) % 2_147_483_648) / 65_536 % sides

  private

  def at(position) = @rows[position.y][position.x]
end

run_benchmark do
  meadow = Meadow.new
  census = Array.new(150) do
    meadow.day
    meadow.animals.size + meadow.animals.count { |animal| animal.is_a?(Fox) }
  end
  Harness.check(census.sum, 19_187)
end
