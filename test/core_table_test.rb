# frozen_string_literal: true

require "test_helper"

# The rows are read from the compiler's source, so a new one is tested as soon as it is written.
class CoreTableTest < RutileTest
  SOURCE = File.join(ROOT, "crates/rutile/src/lower/core")
  PROGRAM = File.join(ROOT, "test/programs/core_rows.rb")
  TABLE = File.read("#{SOURCE}/mod.rs").scan(/\(Core::(\w+), (\w+)::(\w*ROWS)\)/)
  raise "found no table in #{SOURCE}" if TABLE.empty?

  TABLE.each do |owner, file, constant|
    define_method(:"test_#{owner}_#{constant}".downcase) do
      rows = File.read("#{SOURCE}/#{file}.rs")[/const #{constant}:.*?\];$/m].scan(/\(\s*"([^"]+)",\s*(\d+),/)
      refute_empty rows
      calls = rows.map { |name, argc| "try_row(#{owner.dump}, #{name.dump}, #{argc})" }
      paths = rows.map { |name, _| "#{owner}##{name}" }
      same_as_interpreter("load #{PROGRAM.dump}; #{calls.join("; ")}").counted(*paths)
    end
  end
end
