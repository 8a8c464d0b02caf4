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

    path = File.join(RutileTest::ROOT, "test/snapshots/#{name}.ir")
    File.write(path, actual) if ENV["UPDATE_SNAPSHOTS"] == "1"
    assert_equal File.read(path), actual, "if the new IR is right, run again with UPDATE_SNAPSHOTS=1"
  end
end
