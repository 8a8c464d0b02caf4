# frozen_string_literal: true

require_relative "build"

# Runs `rutile explain` on programs in a folder of their own.
module Explained
  COMMAND = File.expand_path("../../exe/rutile", __dir__)
  # It goes by processor time, so there are as many samples on any machine.
  # It seldom reads that: where performance events are forbidden, doing so keeps a busy machine from taking samples.
  BUSY = "def used = Process.clock_gettime(Process::CLOCK_PROCESS_CPUTIME_ID); " \
         "def now = Process.clock_gettime(Process::CLOCK_MONOTONIC); " \
         "def busy(seconds) = (stop = used + seconds * #{Build::EMULATED ? 4 : 1}; " \
         "(pause = now + 0.05; yield until now > pause) until used > stop)".freeze
  HOSTILE_FILE = "<img src=x onerror=alert(1)> \"q\" %41\t\xFF.rb".b
  HOSTILE = <<~RUBY.b.freeze
    # encoding: binary
    #{BUSY}
    def `(text) = text.size + 1 # </pre></script><script>document.title = "owned"</script> \xFF\e[2J <%= 1 %>
    odd = Class.new { define_method("</td><img src=x>\\n\\xFF") { |n| n + 1 } }
    odd.set_temporary_name("<svg onload=alert(1)>")
    eval("def far(n) = n * 2", nil, "</style><iframe src=x>\\n", -5)
    def work(object) = 999.times.sum { object.send("</td><img src=x>\\n\\xFF", it) + `<b>` + far(it) }
    busy(0.3) { work(odd.new) }
  RUBY

  private

  # Returns the run and the page.
  def explain(program, *options, name: "app.rb", arguments: [])
    Dir.mktmpdir do |dir|
      File.binwrite(File.join(dir.b, name), program)
      run = ruby(COMMAND, "explain", *options, name, *arguments, chdir: dir, env: { "TMPDIR" => spaced(dir) })
      [run, File.read(File.join(dir, "rutile-explain.html"), encoding: "UTF-8")]
    rescue Errno::ENOENT
      flunk "there is no page: #{run&.err}"
    end
  end

  def text(html) = html.gsub(/<[^>]*>/, "").gsub(/&.*?;/, "&lt;" => "<", "&gt;" => ">", "&#39;" => "'", "&quot;" => '"')

  def spaced(dir) = File.join(dir, "my %41 files").tap { Dir.mkdir(_1) }
end
