# frozen_string_literal: true

require "fileutils"
require "open3"
require "tmpdir"

require_relative "../../lib/rutile/installation"

module Rutile
  # Builds the native library of a source gem, for the Ruby that is installing it.
  module Build
    ROOT = File.expand_path("../..", __dir__)
    CARGO_ARGUMENTS = %w[build --release --package rutile --lib --target-dir target --color never].freeze
    # The latest series needs none.
    FEATURES = { "3.4" => %w[--features ruby_3_4] }.freeze

    class << self
      # Returns the problem, if there is one. Where Rutile cannot run, there is nothing to build.
      def run
        build unless Installation.platform_problem
      end

      private

      # Not in the system's temporary folder: Cargo obeys the settings that it finds in any folder above.
      def build
        Dir.mktmpdir("workspace", __dir__) do |workspace|
          stage(workspace)
          compile(workspace) || install(workspace)
        end
      end

      # The gem has no xtask, and Cargo refuses a workspace that lacks a member.
      def stage(workspace)
        FileUtils.cp_r(%w[.cargo Cargo.lock crates].map { |name| File.join(ROOT, name) }, workspace)
        manifest = File.binread(File.join(ROOT, "Cargo.toml")).sub(/^members = \[.*?\]/m, 'members = ["crates/*"]')
        File.binwrite(File.join(workspace, "Cargo.toml"), manifest)
      end

      def compile(workspace)
        arguments = CARGO_ARGUMENTS + FEATURES.fetch(Installation::OWN_SERIES, [])
        output, status = Open3.capture2e("cargo", *arguments, chdir: workspace, binmode: true)
        puts output
        "cargo failed: #{output[/^error\b:? *(.*)/, 1] || status}" unless status.success?
      rescue Errno::ENOENT
        "cargo is not on PATH; install Rust, or the precompiled gem"
      end

      # By renaming: writing into an earlier library would corrupt the processes that have it mapped.
      def install(workspace)
        # There is one more level if Cargo's settings name a target.
        library = Dir.glob("target/{,*/}release/librutile.so", base: workspace).first
        return "cargo made no librutile.so" unless library

        FileUtils.mkdir_p(File.dirname(Installation::LIBRARY))
        File.rename(File.join(workspace, library), Installation::LIBRARY)
        nil
      end
    end
  end
end
