# frozen_string_literal: true

# A bytecode interpreter that counts Collatz steps: integers, arrays, `while` and `case` on symbols.

require_relative "harness/harness"

# Runs a flat array of opcodes and operands.
class StackMachine
  # Resolves the labels, which are strings, in a list of instructions.
  def self.assemble(lines)
    addresses = {}
    code = lines.each_with_object([]) do |line, words|
      line.is_a?(String) ? addresses[line] = words.size : words.push(line[0], line[1])
    end
    new(code.map { |word| addresses.fetch(word, word) })
  end

  def initialize(code)
    @code = code
    @stack = []
  end

  def call(*slots)
    pc = 0
    while pc < @code.size
      opcode = @code[pc]
      operand = @code[pc + 1]
      pc += 2
      case opcode
      when :load then @stack << slots[operand]
      when :store then slots[operand] = @stack.pop
      when :jump then pc = operand
      when :jump_if_zero then pc = operand if @stack.pop.zero?
      else @stack[-1] = calculate(opcode, @stack[-1], operand)
      end
    end
    @stack.pop
  end

  private

  def calculate(opcode, left, right)
    case opcode
    when :add then left + right
    when :multiply then left * right
    when :mask then left & right
    when :shift then left >> right
    else raise ArgumentError, "unknown opcode #{opcode}"
    end
  end
end

NUMBER = 0
STEPS = 1
COLLATZ = StackMachine.assemble(
  [
    "next", [:load, NUMBER], [:add, -1], [:jump_if_zero, "done"],
    [:load, STEPS], [:add, 1], [:store, STEPS],
    [:load, NUMBER], [:mask, 1], [:jump_if_zero, "even"],
    [:load, NUMBER], [:multiply, 3], [:add, 1], [:store, NUMBER], [:jump, "next"],
    "even", [:load, NUMBER], [:shift, 1], [:store, NUMBER], [:jump, "next"],
    "done", [:load, STEPS]
  ]
)

run_benchmark do
  Harness.check((1..1000).sum { |number| COLLATZ.call(number, 0) }, 59_542)
end
