# frozen_string_literal: true

module Rutile
  module Explain
    # Lays out a control-flow graph in rows. An edge leads down, unless it closes a loop.
    class Diagram
      WIDTH = 92
      HEIGHT = 32
      COLUMN = WIDTH + 18
      ROW = HEIGHT + 22
      MARGIN = 56
      MOST_NODES = 80

      Box = Struct.new(:node, :x, :y)
      Arrow = Struct.new(:path, :loops)

      attr_reader :omitted

      # Every node comes after those that lead to it, loops apart.
      def initialize(nodes)
        kept = nodes.each_with_index.min_by(MOST_NODES) { |node, index| [node.cold ? 1 : 0, index] }
        @omitted = nodes.size - kept.size
        @boxes = place(kept.sort_by(&:last).map(&:first))
      end

      def boxes = @boxes.values

      def width = boxes.map(&:x).max + WIDTH + MARGIN

      def height = boxes.map(&:y).max + HEIGHT + 8

      def arrows
        boxes.flat_map { |from| from.node.successors.filter_map { @boxes[_1] }.map { |to| arrow(from, to) } }
      end

      private

      # A node goes under the one that leads to it, if that column is free. Those that seldom run give way.
      def place(nodes)
        rows = rows_of(nodes)
        columns = {}
        nodes.group_by { |node| rows[node.id] }.sort.flat_map do |row, members|
          free = (0..MOST_NODES).to_a
          members.partition { !_1.cold }.flatten.map do |node|
            column = free.delete(free.find { _1 >= columns.fetch(node.id, 0) })
            node.successors.each { |id| columns[id] = [column, *columns[id]].min }
            [node.id, box(node, column, row)]
          end
        end.to_h
      end

      def box(node, column, row) = Box.new(node, MARGIN + (column * COLUMN), 8 + (row * ROW))

      def rows_of(nodes)
        wanted = Hash.new(0)
        nodes.to_h do |node|
          row = wanted[node.id]
          node.successors.each { |id| wanted[id] = [wanted[id], row + 1].max }
          [node.id, row]
        end
      end

      def arrow(from, to)
        return Arrow.new(around(from, to, 0, -1), true) if to.y <= from.y
        return Arrow.new(around(from, to, WIDTH, 1), false) if to.x == from.x && to.y > from.y + ROW

        x1, x2 = [from, to].map { _1.x + (WIDTH / 2) }
        Arrow.new("M#{x1} #{from.y + HEIGHT} C#{x1} #{to.y - 4} #{x2} #{to.y - 20} #{x2} #{to.y}", false)
      end

      # From the side of one box to the side of another, past those between.
      def around(from, to, side, direction)
        reach = direction * [18 + ((from.y - to.y).abs / 12), MARGIN + 8].min
        x1, x2 = [from, to].map { _1.x + side }
        "M#{x1} #{from.y + 22} C#{x1 + reach} #{from.y + 22} #{x2 + reach} #{to.y + 10} #{x2} #{to.y + 10}"
      end
    end
  end
end
