# frozen_string_literal: true

# Times the matches that benchmarks really make, in the VM and as native code. It needs a C compiler.
#
#   ruby benchmarks/regexps/compare.rb [SCRIPT...]
#
# A script is one of ours or of ruby-bench's, such as its mail/benchmark.rb. The default is Rouge and kramdown.
# A pattern's time is that of a sample of its matches, once it is hot. The totals weigh it by its number of matches.

require "rbconfig"
require "tmpdir"

ROOT = File.expand_path("../..", __dir__)
SHOWN = Integer(ENV.fetch("SHOWN", 5))

Timing = Struct.new(:pattern, :matches, :vm, :native) do
  def ratio = vm / native
  def to_s = format("  %<ratio>6.2fx %<matches>7d matches %<vm>9.0f ns %<native>9.0f ns  %<pattern>s", ratio:, **brief)
  def brief = to_h.merge(pattern: pattern.gsub(/\s+/, " ")[0, 100])
end

def build(directory)
  headers = RbConfig::CONFIG.values_at("rubyhdrdir", "rubyarchhdrdir").map { |path| "-I#{path}" }
  system("cc", "-O2", "-shared", "-fPIC", *headers, "-o", "#{directory}/matches.so", "#{__dir__}/matches.c",
         exception: true)
end

def timings(script, directory)
  env = { "MATCHES_EXTENSION" => "#{directory}/matches.so", "MATCHES_REPORT" => "#{directory}/report" }
  paths = [ENV.fetch("RUTILE_LIB", "#{ROOT}/lib"), "#{ROOT}/benchmarks/harness"].map { |path| "-I#{path}" }
  system(env, RbConfig.ruby, *paths, "-r#{__dir__}/collector", script, out: :err, exception: true)
  File.readlines("#{directory}/report", chomp: true).map do |line|
    pattern, matches, *times = line.split("\t")
    Timing.new(pattern.undump, Integer(matches), *times.map { |time| Float(time) })
  end
end

def summarize(title, all)
  vm, native = %i[vm native].map { |engine| all.sum { |timing| timing.matches * timing[engine] } }
  puts format("%<title>s: %<patterns>d patterns, %<ratio>.2fx the VM's speed, and %<worst>.2fx at worst",
              title:, patterns: all.size, ratio: vm / native, worst: all.map(&:ratio).min)
end

scripts = ARGV.empty? ? %w[rouge kramdown].map { |name| "#{ROOT}/benchmarks/libraries/#{name}.rb" } : ARGV
Dir.mktmpdir("rutile-regexps") do |directory|
  build(directory)
  all = scripts.flat_map do |script|
    timings(script, directory).tap do |own|
      summarize(script, own)
      puts " The worst:", own.min_by(SHOWN, &:ratio)
      puts " The costliest:", own.max_by(SHOWN) { |timing| timing.matches * timing.native }
    end
  end
  summarize("All", all)
end
