# frozen_string_literal: true

# Birds that steer by their neighbours: floats, small short-lived objects, instance variables and blocks.

require_relative "harness/harness"

# An immutable pair of floats.
class Vector
  attr_reader :x, :y

  def initialize(x, y)
    @x = x
    @y = y
  end

  def +(other) = Vector.new(@x + other.x, @y + other.y)
  def -(other) = Vector.new(@x - other.x, @y - other.y)
  def *(other) = Vector.new(@x * other, @y * other)
  def length = Math.sqrt(@x * @x + @y * @y)

  def limit(most)
    current = length
    current > most ? self * (most / current) : self
  end

  ZERO = new(0.0, 0.0)
end

# Flies with the birds it can see, but not too close to them, and never far from home.
class Bird
  SIGHT = 30.0
  ELBOW_ROOM = 6.0
  TOP_SPEED = 3.0

  attr_reader :position, :velocity

  def initialize(position, velocity)
    @position = position
    @velocity = velocity
  end

  def steer(flock)
    pull = flock.inject(Vector::ZERO) { |sum, bird| bird.equal?(self) ? sum : sum + pull_of(bird) }
    @velocity = (@velocity + pull - @position * 0.002).limit(TOP_SPEED)
  end

  def fly
    @position += @velocity
  end

  private

  def pull_of(bird)
    offset = bird.position - @position
    distance = offset.length
    return Vector::ZERO if distance > SIGHT
    return offset * -0.05 if distance < ELBOW_ROOM

    offset * 0.001 + (bird.velocity - @velocity) * 0.01
  end
end

run_benchmark do
  flock = Array.new(60) do |i|
    Bird.new(Vector.new(i * 37 % 101 - 50.0, i * 53 % 89 - 44.0), Vector.new(i % 5 - 2.0, i % 3 - 1.0))
  end
  30.times do
    flock.each { |bird| bird.steer(flock) }
    flock.each(&:fly)
  end
  Harness.check((flock.sum { |bird| bird.position.length } * 1000).round, 556_098)
end
