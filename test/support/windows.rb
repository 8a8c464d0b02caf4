# frozen_string_literal: true

require_relative "explained"

# Runs programs that open windows, in a folder of their own.
module Windows
  include Explained

  PROGRAM = <<~RUBY.freeze
    #{BUSY}
    NAMES = Array.new(20_000, &:to_s)
    def known?(name) = NAMES.include?(name)
    def mix(n) = (n = (n * 31 + 7) % 65_521; n = (n * 37 + 1) % 65_519; (n * 41 + 3) % 65_497)
    def spin = (n = i = 0; (n = mix(n); i += 1) while i < 500_000)
    def at_boot = 999.times { Object.new.extend(Comparable) }
    at_boot
  RUBY
  WROTE = /\Arutile: wrote \S+\n\z/

  private

  # Returns the run, and every file that it left.
  def windows(program, options = "")
    Dir.mktmpdir do |dir|
      File.write("#{dir}/app.rb", PROGRAM + program)
      run = succeed("-rrutile/enable", "app.rb", chdir: dir, env: { "RUTILE_OPTS" => options })
      [run, (Dir.children(dir).sort - ["app.rb"]).to_h { [_1, File.read("#{dir}/#{_1}", encoding: "UTF-8")] }]
    end
  end
end
