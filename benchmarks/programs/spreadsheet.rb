# frozen_string_literal: true

# An interpreter: the formulas of a spreadsheet are trees, which are evaluated again as its inputs change.

require_relative "../harness/harness"

Address = Struct.new(:column, :row)

# A number as it is written.
class Constant
  def initialize(value) = @value = value
  def evaluate(_sheet) = @value
end

# The value of another cell.
class Reference
  def initialize(column, row) = @address = Address.new(column, row)
  def evaluate(sheet) = sheet.value_at(@address)
end

# The values of some rows of one column.
class Stretch
  def initialize(column, rows) = @addresses = rows.map { |row| Address.new(column, row) }
  def evaluate(sheet) = @addresses.map { |address| sheet.value_at(address) }
end

# An operator between two formulas.
class Operation
  def initialize(operator, left, right)
    @operator = operator
    @left = left
    @right = right
  end

  def evaluate(sheet)
    left = @left.evaluate(sheet)
    right = @right.evaluate(sheet)
    case @operator
    when :add then left + right
    when :subtract then left - right
    when :multiply then left * right
    when :divide then right.zero? ? 0 : left / right
    when :greater then left > right
    end
  end
end

# One of two formulas, by a third.
class Choice
  def initialize(test, yes, otherwise)
    @test = test
    @yes = yes
    @otherwise = otherwise
  end

  def evaluate(sheet) = (@test.evaluate(sheet) ? @yes : @otherwise).evaluate(sheet)
end

# A call of a named function.
class Function
  LIBRARY = {
    sum: ->(values) { values.sum },
    average: ->(values) { values.sum / values.size },
    max: ->(values) { values.max },
    round: ->(value) { value.round },
    min: ->(one, other) { [one, other].min }
  }.freeze

  def initialize(name, *arguments)
    @name = name
    @arguments = arguments
  end

  def evaluate(sheet) = LIBRARY.fetch(@name).call(*@arguments.map { |argument| argument.evaluate(sheet) })
end

# A formula, and its value as of one revision.
class Cell
  def initialize(formula) = @formula = formula

  def value(sheet)
    return @value if @revision == sheet.revision
    raise "a formula depends on itself" if @busy

    @busy = true
    @value = @formula.evaluate(sheet)
    @busy = false
    @revision = sheet.revision
    @value
  end
end

# Columns of cells.
class Sheet
  attr_reader :revision

  def initialize
    @columns = Hash.new { |columns, name| columns[name] = [] }
    @revision = 0
  end

  def set(column, row, formula)
    @columns[column][row] = Cell.new(formula)
    @revision += 1
  end

  def value_at(address) = @columns[address.column][address.row]&.value(self) || 0
end

ROWS = 120

def fill_prices(sheet, row)
  at = ->(column) { Reference.new(column, row) }
  sheet.set(:units, row, Constant.new(row * 17 % 40))
  sheet.set(:price, row, Constant.new(2.5 + row % 9))
  sheet.set(:gross, row, Operation.new(:multiply, at[:units], at[:price]))
end

def fill_rebates(sheet, row)
  at = ->(column) { Reference.new(column, row) }
  rebate = Function.new(:min, Operation.new(:multiply, at[:gross], Reference.new(:rate, 0)), Constant.new(25.0))
  sheet.set(:rebate, row, Choice.new(Operation.new(:greater, at[:units], Constant.new(15)), rebate, Constant.new(0.0)))
  sheet.set(:net, row, Function.new(:round, Operation.new(:subtract, at[:gross], at[:rebate])))
end

def fill_trends(sheet, row)
  sheet.set(:running, row, Operation.new(:add, Reference.new(:net, row), Reference.new(:running, row + 1)))
  recent = Stretch.new(:net, row..row + 4)
  sheet.set(:trend, row, Operation.new(:divide, Function.new(:max, recent), Function.new(:average, recent)))
end

run_benchmark do
  sheet = Sheet.new
  ROWS.times { |row| fill_prices(sheet, row) && fill_rebates(sheet, row) && fill_trends(sheet, row) }
  trends = Function.new(:sum, Stretch.new(:trend, 0...ROWS))
  sheet.set(:total, 0, Operation.new(:add, Reference.new(:running, 0), trends))
  totals = Array.new(300) do |step|
    sheet.set(:rate, 0, Constant.new(step / 1000.0))
    sheet.value_at(Address.new(:total, 0))
  end
  Harness.check(totals.sum, 4_176_131)
end
