# frozen_string_literal: true

# Renders shiny spheres with shadows and reflections: immutable vectors of floats, and recursion.

require_relative "harness/harness"

# A point, a direction or a colour.
class Vec3
  attr_reader :x, :y, :z

  def initialize(x, y, z)
    @x = x
    @y = y
    @z = z
    freeze
  end

  def +(other) = Vec3.new(x + other.x, y + other.y, z + other.z)
  def -(other) = Vec3.new(x - other.x, y - other.y, z - other.z)
  def *(other) = Vec3.new(x * other, y * other, z * other)
  def dot(other) = x * other.x + y * other.y + z * other.z
  def unit = self * (1.0 / Math.sqrt(dot(self)))
  def reflect(normal) = self - normal * (2.0 * dot(normal))
  def to_rgb = [x, y, z].map { |channel| (channel.clamp(0.0, 1.0) * 255).round }
end

Ray = Struct.new(:origin, :direction) do
  def at(distance) = origin + direction * distance
end

Sphere = Struct.new(:center, :radius, :colour, :shine) do
  # How far the ray goes before it meets the sphere, or nil if it misses.
  def distance_along(ray)
    offset = center - ray.origin
    closest = offset.dot(ray.direction)
    discriminant = closest * closest - offset.dot(offset) + radius * radius
    return if discriminant.negative?

    distance = closest - Math.sqrt(discriminant)
    distance if distance > 1e-6
  end
end

# Spheres under a distant light.
class Scene
  EYE = Vec3.new(0.0, 0.5, -3.0)
  SKY = Vec3.new(0.5, 0.7, 1.0)
  LIGHT = Vec3.new(-1.0, 2.0, -1.0).unit

  def initialize(spheres)
    @spheres = spheres
  end

  def render(width, height)
    Array.new(height) do |row|
      Array.new(width) do |column|
        direction = Vec3.new((column - width / 2.0) / height, 0.5 - row.fdiv(height), 1.0).unit
        trace(Ray.new(EYE, direction), 3).to_rgb
      end
    end
  end

  private

  def trace(ray, bounces)
    sphere, distance = @spheres.filter_map { |one| (far = one.distance_along(ray)) && [one, far] }.min_by(&:last)
    return SKY unless sphere

    point = ray.at(distance)
    normal = (point - sphere.center).unit
    colour = sphere.colour * (0.1 + sunlight(point, normal))
    return colour if bounces.zero?

    colour + (trace(Ray.new(point, ray.direction.reflect(normal)), bounces - 1) - colour) * sphere.shine
  end

  def sunlight(point, normal)
    ray = Ray.new(point, LIGHT)
    @spheres.any? { |sphere| sphere.distance_along(ray) } ? 0.0 : [normal.dot(LIGHT), 0.0].max
  end
end

ground = Sphere.new(Vec3.new(0.0, -1001.0, 0.0), 1000.0, Vec3.new(0.8, 0.8, 0.6), 0.1)
balls = (-2..2).map { |i| Sphere.new(Vec3.new(i * 1.3, -0.3, 1.0 + i % 2), 0.7, Vec3.new(i.abs / 2.0, 0.3, 0.6), 0.4) }
scene = Scene.new([ground, *balls])

run_benchmark do
  Harness.check(scene.render(160, 120).sum { |row| row.sum(&:sum) }, 8_826_868)
end
