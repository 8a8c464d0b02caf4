# frozen_string_literal: true

# One site sends hundreds of names that only method_missing answers, to many classes.
class Ghost
  def method_missing(name, *) = name
  def respond_to_missing?(*) = true
end
objects = Array.new(50) { Class.new(Ghost).new }
names = Array.new(300) { |n| :"name#{n}" }
100.times { objects.each { |object| names.each { |name| object.send(name) } } }
