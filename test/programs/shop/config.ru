# frozen_string_literal: true

require "erb"
require "rutile"

# Compiles each template to a method with a made-up name, as Action View does.
class View
  METHODS = Dir.glob("views/**/*.erb", base: __dir__).to_h do |file|
    name = "_#{file.tr("^a-z", "_")}__#{file.hash.abs}_#{object_id}"
    path = File.join(__dir__, file)
    class_eval("def #{name}; #{ERB.new(File.read(path)).src}\nend", path, 0)
    [file[%r{views/(.*)\.html}, 1], name]
  end

  def render(template, &) = send(METHODS.fetch(template), &)
end

# Far more work than the window will see, with compiled code and findings of its own.
module Boot
  def self.seed_catalog = 20_000.times { |n| Object.new.extend(Comparable) && boot_checksum(n) }

  def self.boot_checksum(n) = (1..300).sum { |step| step * n % 7 }
end

BLOCKED = Array.new(20_000) { |n| "blocked-#{n}" }
ORDERS = Array.new(20) { |n| "order-#{n}" }

Rutile.enable
Boot.seed_catalog

run(lambda do |_request|
  view = View.new
  [200, { "worker" => Process.pid.to_s }, [view.render("layouts/shop") { view.render("orders/index") }]]
end)
