# frozen_string_literal: true

# Watching what code names adds little to a collection.
objects = Array.new(300) { |n| Class.new { class_eval("def f = ['a', #{n}].size", __FILE__, __LINE__) }.new }
100.times { objects.each(&:f) }
150.times { GC.start }
