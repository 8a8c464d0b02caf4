# frozen_string_literal: true

require "zlib"

# What the benchmarks of libraries share.
module Harness
  # Input for the benchmarks of libraries. The harness seeds `rand`, so it is the same in every run.
  module MadeUp
    WORDS = %w[
      account adapter archive balance batch cache channel client column config cursor delivery engine event field filter
      gateway handler index invoice key ledger message network order payload queue record report request route schema
      server session storage stream table token update worker the a of to and with for when is each from that
    ].freeze
    FIRST_NAMES = %w[Ada Bruno Chloé Dmitri Elena Farid Greta Hiro Inès Jonas Keiko Liam Marta Noor Otto Priya].freeze
    LAST_NAMES = %w[Alvarez Brandt Chen Dubois Eriksen Fischer García Haddad Ito Kowalski Müller O'Neill Rossi].freeze
    CITIES = ["Berlin", "Kyoto", "Lisbon", "Montréal", "Nairobi", "São Paulo", "Washington, D.C."].freeze

    class << self
      def word = WORDS.sample
      def noun = WORDS[rand(40)]
      def words(count) = Array.new(count) { word }.join(" ")
      def title = words(rand(2..5)).capitalize
      def sentence = "#{words(rand(6..16)).capitalize}."
      def paragraph = Array.new(rand(2..5)) { sentence }.join("\n")
      def person = "#{FIRST_NAMES.sample} #{LAST_NAMES.sample}"
      def city = CITIES.sample
      def time = Time.utc(2024, 1, 1) + rand(365 * 86_400)
      def url = "https://#{noun}.example.com/#{noun}/#{rand(1000)}"
    end
  end

  # Like `check`, for output too long to spell out. Another version of a library may need another checksum.
  def self.check_text(text, crc32) = check(Zlib.crc32(text), crc32)
end
