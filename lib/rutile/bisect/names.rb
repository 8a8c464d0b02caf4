# frozen_string_literal: true

module Rutile
  class Bisect
    # Turns what `--list-compiled` wrote into patterns that hold in every run. They have no quotes and no spaces.
    module Names
      # An address, or a hash and an id, as in the methods that templates are compiled to.
      VARYING = /0x\h{8,}|_*\d{8,}[\d_]*/

      class << self
        # `lists` has one for each run. The order is that of compilation.
        def stable(lists)
          lists = lists.map { |list| list.map { |name| portable(name) }.uniq }
          all = lists.flatten.uniq
          # A directory that no two runs share is a temporary one.
          once = lists.flatten.tally.select { |_, runs| runs == 1 }.keys
          moving = once.group_by { |name| anywhere(name) }.values.reject(&:one?).flatten.to_h { [_1, anywhere(_1)] }
          all.map { |name| moving.fetch(name, name) }.uniq
        end

        private

        # A file's name is matched from any slash on, so where a project or a gem is installed can be left out.
        def portable(name)
          label, place = name.split("@", 2)
          place = place.sub(%r{\A/.*/gems/}, "").delete_prefix("#{Dir.pwd.b}/")
          "#{label.gsub(VARYING, "*")}@#{place.gsub(/0x\h{8,}/, "*")}".gsub("'") { Options.escape(_1) }
        end

        def anywhere(name) = name.sub(%r{@.*/}, "@")
      end
    end
  end
end
