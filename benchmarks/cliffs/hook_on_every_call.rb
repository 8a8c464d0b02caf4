# frozen_string_literal: true

# While a hook listens to every call, code that was hot costs what it costs in the interpreter.
def leaf(number) = number + 1
def work = 100.times { |n| leaf(n) }
300.times { work }
TracePoint.new(:call) { nil }.enable { 15_000.times { work } }
