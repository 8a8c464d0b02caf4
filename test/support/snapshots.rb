# frozen_string_literal: true

# Compares IR with the files in test/snapshots/. To accept a change, run the tests with UPDATE_SNAPSHOTS=1.
module Snapshots
  private

  # What `--dump-ir` prints for `program`.
  def dump_ir(program, options)
    succeed("-rrutile/enable", "-e", program, env: { "RUTILE_OPTS" => "#{options} --dump-ir" }).err
  end

  def assert_snapshot(name, actual)
    refute_empty actual

    actual = with_shapes_numbered(actual)
    # A series of Ruby whose bytecode differs has a file of its own.
    paths = ["#{name}-#{RutileTest::SERIES}", name].map { File.join(RutileTest::ROOT, "test/snapshots/#{_1}.ir") }
    path = paths.find { File.exist?(_1) } || paths.last
    File.write(path, actual) if ENV["UPDATE_SNAPSHOTS"] == "1"
    assert_equal File.read(path), actual, "if the new IR is right, run again with UPDATE_SNAPSHOTS=1"
  end

  # A shape's ID depends on what else the process has loaded, so shapes are numbered in the order that they appear.
  def with_shapes_numbered(text)
    numbers = Hash.new { |known, shape| known[shape] = known.size + 1 }
    text.gsub(/\bshape 0x\h+/) { |shape| format("shape %#x", numbers[shape]) }
  end
end
