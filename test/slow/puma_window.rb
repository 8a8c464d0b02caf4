# frozen_string_literal: true

require "net/http"
require "test_helper"
require_relative "../support/browser"

# Records one worker of a clustered Puma, which serves test/programs/shop/. `.ci/puma target/gems` fetches Puma.
class PumaWindowTest < RutileTest
  include Browser

  GEMS = File.expand_path("#{ENV.fetch("CARGO_TARGET_DIR", "target")}/gems", ROOT)
  # In seconds. It only keeps a failure from hanging.
  PATIENCE = 120

  def test_the_page_of_a_worker_names_the_slow_view_and_nothing_from_boot
    worker, pages = Dir.mktmpdir { |dir| record_a_worker(dir) }
    assert_equal([worker], pages.keys.map { |name| name[/\d+/].to_i })

    seen = look_at(pages.values.first)
    assert_match(/\ARutile explains puma: cluster worker \d/, seen[:title])
    assert_match(%r{views/orders/index.html.erb:4 in block in orders/index.html.erb.*Array#include\?.*Build a Set}m,
                 seen[:advice].first)
    assert_equal "block in orders/index.html.erb", seen[:methods].first
    assert_includes seen[:text], "Process #{worker}, for "
    refute_match(/Boot|seed_catalog|boot_checksum|_html_erb_/, seen[:text])
    assert_equal [[], 0], seen.values_at(:deadLinks, :overflow)
  end

  private

  # Returns its id, and the pages by name. One connection keeps to one worker.
  def record_a_worker(dir)
    serve(dir) do |port, log|
      Net::HTTP.start("127.0.0.1", port, nil, nil) do |http|
        worker = Array.new(100) { http.get("/")["worker"].to_i }.last
        Process.kill(:URG, worker)
        await(log, /^rutile: wrote/) { assert_includes http.get("/").body, "order-19" }
        [worker, Dir.children("#{dir}/pages").to_h { [_1, File.read("#{dir}/pages/#{_1}")] }]
      end
    end
  end

  def serve(dir)
    Dir.mkdir("#{dir}/pages")
    log = "#{dir}/log"
    env = { "NIO4R_PURE" => "true", "RUTILE_OPTS" => "--explain-signal=URG --explain-seconds=1.5 --explain-dir=pages" }
    flags = %W[--no-config --preload -w 2 -t 2:2 -b tcp://127.0.0.1:0 #{ROOT}/test/programs/shop/config.ru]
    server = spawn(CLEAN_ENV.merge(env), *puma(dir), *flags, chdir: dir, pgroup: true, %i[out err] => log, **LIMITS)
    await(log, /Worker \d.* booted.*Worker \d.* booted/m) { sleep 0.05 }
    yield File.read(log)[/127\.0\.0\.1:(\d+)/, 1].to_i, log
  ensure
    Process.kill(:KILL, -server) && Process.wait(server) if server
  end

  # The command, once its extension has been built for this Ruby.
  def puma(dir)
    sources = Dir.glob("puma/ext/puma_http11/*.c", base: GEMS)
    refute_empty sources, "Puma is missing; run .ci/puma #{GEMS}"
    Dir.mkdir("#{dir}/puma")
    headers = RbConfig::CONFIG.values_at("rubyhdrdir", "rubyarchhdrdir").map { "-I#{_1}" }
    system(*%W[cc -w -shared -fPIC -o #{dir}/puma/puma_http11.so], *headers, *sources, chdir: GEMS, exception: true)
    paths = ["#{ROOT}/lib", "#{GEMS}/puma/lib", "#{GEMS}/nio4r/lib", dir]
    [RbConfig.ruby, *paths.map { "-I#{_1}" }, "#{GEMS}/puma/bin/puma"]
  end

  def await(log, pattern)
    deadline = Time.now + PATIENCE
    yield until File.read(log).match?(pattern) || Time.now > deadline
    assert_match pattern, File.read(log)
  end
end
