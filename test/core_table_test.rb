# frozen_string_literal: true

require "test_helper"

# The inline rows are read from the compiler's table, so a new one is tested as soon as it is written.
class CoreTableTest < RutileTest
  PROGRAM = File.join(ROOT, "test/programs/core_rows.rb")
  LIST = "print Rutile.const_get(:Native).reachable"
  ROWS = IO.popen([RbConfig.ruby, "-I#{ROOT}/lib", "-rrutile", "-e", LIST], &:read).scan(%r{^(\w+)#(\S+)/(\d+)$})
  raise "the compiler lists no inline rows" if ROWS.empty?

  ROWS.group_by(&:first).each do |owner, rows|
    define_method(:"test_#{owner}_rows".downcase) do
      calls = rows.map { |_, name, argc| "try_row(#{owner.dump}, #{name.dump}, #{argc})" }
      paths = rows.map { |_, name| "#{owner}##{name}" }
      same_as_interpreter("load #{PROGRAM.dump}; #{calls.join("; ")}").counted(*paths)
    end
  end

  private

  # These programs have more blocks than there are zones.
  def bytes_in_a_zone = 6000
end
