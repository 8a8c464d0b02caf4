# frozen_string_literal: true

# A method that is called a few dozen times, and then never again, cannot repay compiling.
6000.times do |n|
  object = Class.new { class_eval("def f(k) = k.odd? ? [k, #{n}] : k.to_s", __FILE__, __LINE__) }.new
  60.times { |k| object.f(k) }
end
